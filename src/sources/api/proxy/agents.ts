import { once } from 'node:events';
import type { AgentOptions, ClientRequest, Agent as HttpAgent } from 'node:http';
import net from 'node:net';
import tls from 'node:tls';
import { Agent, type AgentConnectOpts } from 'agent-base';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { SocksClient } from 'socks';
import { hostOf } from './choice.ts';

type Pooling = AgentOptions & { readonly signal: AbortSignal };

export type AgentMaker = (pooling: Pooling) => HttpAgent;

/** `ca` is for a proxy that itself speaks TLS. Go checks it against the cluster's authorities. */
export function agentMaker(proxy: URL, server: URL, ca: string[] | undefined): AgentMaker {
  if (proxy.protocol.startsWith('socks')) return (pooling) => new SocksAgent(proxy, pooling);
  return server.protocol === 'https:'
    ? (pooling): HttpAgent => new HttpsProxyAgent(proxy.href, { ...pooling, ca })
    : (pooling): HttpAgent => new HttpProxyAgent(proxy.href, { ...pooling, ca });
}

/** socks-proxy-agent has one timeout for dialling and for quiet, so it would cut watches off. */
class SocksAgent extends Agent {
  readonly #proxy: URL;
  readonly #signal: AbortSignal;

  constructor(proxy: URL, { signal, ...pooling }: Pooling) {
    super(pooling);
    this.#proxy = proxy;
    this.#signal = signal;
  }

  override async connect(_: ClientRequest, options: AgentConnectOpts): Promise<net.Socket> {
    const address = { host: hostOf(this.#proxy), port: Number(this.#proxy.port || 1080) };
    const socket = net.connect({ ...address, signal: this.#signal, noDelay: true });
    await once(socket, 'connect');
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      destination: { host: options.host ?? '', port: Number(options.port) },
      proxy: {
        ...address,
        type: 5,
        userId: decodeURIComponent(this.#proxy.username),
        password: decodeURIComponent(this.#proxy.password),
      },
    });
    return options.secureEndpoint ? tls.connect({ ...options, socket }) : socket;
  }
}
