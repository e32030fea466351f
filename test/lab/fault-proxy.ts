import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from './control-plane.ts';

/** Decides one request's fate. The request is passed on unless the hook has dealt with it. */
export type Hook = (call: Call) => unknown;

/** One request that reached the proxy. Changes to `path`, `query` and `headers` are passed on. */
export class Call {
  readonly method: string;
  path: string;
  readonly query: URLSearchParams;
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer;
  handled = false;
  readonly #response: ServerResponse;
  readonly #upstream: { server: string; agent: Agent };

  constructor(incoming: IncomingMessage, body: Buffer, response: ServerResponse, upstream) {
    const url = new URL(incoming.url as string, upstream.server);
    this.method = incoming.method as string;
    this.path = url.pathname;
    this.query = url.searchParams;
    // Repeated headers, such as Impersonate-Group, must not be joined into one.
    this.headers = Object.fromEntries(
      Object.entries(incoming.headersDistinct)
        .filter(([name]) => name !== 'host' && name !== 'connection')
        .map(([name, values = []]) => [name, values.length === 1 ? values[0] : values]),
    );
    this.body = body;
    this.#response = response;
    this.#upstream = upstream;
  }

  /** Whether it would change the cluster. A dry run would not. */
  get isWrite() {
    const isDryRun = this.query.has('dryRun') || this.body.includes('"dryRun"');
    return this.method !== 'GET' && !isDryRun;
  }

  /** Streams the API server's answer back untouched. */
  async forward() {
    const answer = await this.#send();
    this.#response.writeHead(answer.statusCode as number, answer.headers).flushHeaders();
    await pipeline(answer, this.#response);
  }

  /** The API server's whole answer, still compressed if it was. The client gets nothing yet. */
  async fetch() {
    const answer = await this.#send();
    const { 'content-length': _length, 'transfer-encoding': _framing, ...headers } = answer.headers;
    return { status: answer.statusCode as number, headers, body: await buffer(answer) };
  }

  reply(status: number, body: string | Buffer, headers: OutgoingHttpHeaders = {}) {
    this.handled = true;
    this.#response.writeHead(status, { 'content-type': 'text/plain', ...headers }).end(body);
  }

  /** Answers with a Status, as the API server does. */
  refuse(code: number, reason: string, message = reason) {
    const status = { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message };
    this.reply(code, JSON.stringify(status), { 'content-type': 'application/json' });
  }

  /**
   * Sends the start of the real answer and then drops the connection, hangs, or ends the response
   * as if it were whole, which a buffering proxy does.
   */
  async cutShort(then: 'drop' | 'hang' | 'end', keep = (length: number) => length >> 1) {
    const { status, headers, body } = await this.fetch();
    this.#response.writeHead(status, headers);
    await new Promise((sent) => this.#response.write(body.subarray(0, keep(body.length)), sent));
    if (then === 'drop') this.reset();
    if (then === 'end') this.#response.end();
  }

  /** Lets the request take effect, and loses the answer. */
  async dropReply() {
    await this.fetch();
    this.reset();
  }

  reset() {
    this.handled = true;
    this.#response.destroy();
  }

  hang() {
    this.handled = true;
  }

  #send(): Promise<IncomingMessage> {
    this.handled = true;
    const { server, agent } = this.#upstream;
    const url = `${server}${this.path}${this.query.size > 0 ? `?${this.query}` : ''}`;
    return new Promise((resolve, reject) => {
      request(url, { method: this.method, headers: this.headers, agent }, resolve)
        .on('error', reject)
        .end(this.body);
    });
  }
}

/** Stands on loopback in front of the real API server, with that server's own certificate. */
export class FaultProxy implements AsyncDisposable {
  /** Run in order until one deals with the request. Tests may replace them at any time. */
  hooks: Hook[];
  /** Every request so far, oldest first. */
  readonly calls: Call[] = [];
  mostInFlight = 0;
  connections = 0;
  server!: string;
  #inFlight = 0;
  readonly #cluster: ControlPlane;
  readonly #agent: Agent;
  readonly #listener: Server;

  static async start(cluster: ControlPlane, ...hooks: Hook[]) {
    const proxy = new FaultProxy(cluster, hooks);
    await once(proxy.#listener.listen(0, '127.0.0.1'), 'listening');
    proxy.server = `https://127.0.0.1:${(proxy.#listener.address() as AddressInfo).port}`;
    return proxy;
  }

  private constructor(cluster: ControlPlane, hooks: Hook[]) {
    const cert = readFileSync(cluster.caFile);
    const key = readFileSync(cluster.caFile.replace(/crt$/, 'key'));
    this.hooks = hooks;
    this.#cluster = cluster;
    this.#agent = new Agent({ ca: cert, keepAlive: true });
    this.#listener = createServer({ cert, key, keepAliveTimeout: 0 }, (incoming, response) => {
      this.#serve(incoming, response).catch((error) => {
        // Either end may hang up. Anything else is a mistake in a hook.
        if (!/^(ECONN|EPIPE|ERR_STREAM)/.test(error.code)) throw error;
        response.destroy();
      });
    }).on('secureConnection', () => this.connections++);
  }

  /** The path of a kubeconfig that reaches the cluster through this proxy. */
  kubeconfig(user = 'admin') {
    return this.#cluster.kubeconfig(user, this.server);
  }

  async stop() {
    const closed = once(this.#listener.close(), 'close');
    this.#listener.closeAllConnections();
    this.#agent.destroy();
    await closed;
  }

  [Symbol.asyncDispose]() {
    return this.stop();
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse) {
    this.mostInFlight = Math.max(this.mostInFlight, ++this.#inFlight);
    response.on('close', () => this.#inFlight--);
    const upstream = { server: this.#cluster.server, agent: this.#agent };
    const call = new Call(incoming, await buffer(incoming), response, upstream);
    this.calls.push(call);
    for (const hook of this.hooks) {
      await hook(call);
      if (call.handled) return;
    }
    await call.forward();
  }
}

/** Applies a hook to the first `times` requests that match. A string matches a path's end. */
export function when(
  match: string | ((call: Call) => boolean),
  hook: Hook,
  times = Infinity,
): Hook {
  let left = times;
  return (call) => {
    const matches = typeof match === 'string' ? call.path.endsWith(match) : match(call);
    return matches && left-- > 0 ? hook(call) : undefined;
  };
}

export function latency(milliseconds: number): Hook {
  return () => sleep(milliseconds);
}

/** Makes the API server look like one that has no protobuf. */
export const onlyJson: Hook = (call) => {
  const offered = String(call.headers.accept ?? '*/*').split(',');
  const accepted = offered.filter((type) => !type.includes('protobuf'));
  if (accepted.length === 0) call.refuse(406, 'NotAcceptable');
  call.headers.accept = accepted.join(',');
};
