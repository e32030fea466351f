import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

/** Where a node's address leads: a Unix socket, nowhere, or to a peer that never speaks. */
type Route = { socket: string } | 'refused' | 'silent';

/**
 * The API server's only way to nodes. It will not proxy to loopback, so nodes get documentation
 * addresses, and its egress setting sends every connection for them here and never to a network.
 */
export class NodeNetwork {
  readonly #folder = mkdtempSync(join(tmpdir(), 'volume-doctor-network-'));
  readonly #routes = new Map<string, Route>();
  readonly #sockets = new Set<Socket>();
  readonly #proxy = createServer().on('connect', (request, client: Socket) => {
    this.#sockets.add(client.on('error', () => {}));
    const route = this.#routes.get(request.url?.split(':')[0] ?? '') ?? 'refused';
    if (route === 'refused') return client.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    return route === 'silent' || pipeline(client, connect(route.socket), client, () => {});
  });

  /** Gives the flags that make an API server use it. */
  async start() {
    const [udsName, config] = ['egress.sock', 'egress.json'].map((name) =>
      join(this.#folder, name),
    );
    await once(this.#proxy.listen(udsName), 'listening');
    const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } };
    const selector = {
      apiVersion: 'apiserver.k8s.io/v1beta1',
      kind: 'EgressSelectorConfiguration',
      egressSelections: [{ name: 'cluster', connection }],
    };
    writeFileSync(config, JSON.stringify(selector));
    return [
      `--egress-selector-config-file=${config}`,
      '--kubelet-preferred-address-types=InternalIP',
    ];
  }

  /** A new address that leads there. */
  address(route: Route) {
    const address = `192.0.2.${this.#routes.size + 1}`;
    this.#routes.set(address, route);
    return address;
  }

  /** The part of a Node's status that makes the API server look for its kubelet there. */
  status(route: Route) {
    return {
      addresses: [{ type: 'InternalIP', address: this.address(route) }],
      daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
    };
  }

  socketPath(name: string) {
    return join(this.#folder, `${name}.sock`);
  }

  stop() {
    this.#proxy.close();
    for (const socket of this.#sockets) socket.destroy();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
