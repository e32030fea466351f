import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { onTestFinished } from 'vitest';
import { selfSigned } from './certificates.ts';
import type { ControlPlane } from './control-plane.ts';
import type { NodeNetwork } from './kubelet-network.ts';
import { node } from './objects.ts';

/** Gives the body, or writes the response itself and gives nothing. */
type Handler = (query: URLSearchParams, response: ServerResponse) => string | undefined;

let certificate: { cert: Buffer; key: Buffer } | undefined;

/**
 * Creates a Node whose kubelet is played by these handlers, by path, behind the real API server.
 * It is for what a real kubelet cannot do here: serve a container's log, or be OpenShift's.
 */
export async function standInKubelet(
  cluster: ControlPlane,
  network: NodeNetwork,
  name: string,
  handlers: Record<string, Handler>,
) {
  if (!certificate) {
    const { cert, key } = selfSigned(cluster.folder, 'kubelet', '/CN=kubelet');
    certificate = { cert: readFileSync(cert), key: readFileSync(key) };
  }
  const server = createServer(certificate, (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'https://kubelet');
    response.setHeader('content-type', 'text/plain');
    if (!handlers[pathname]) return void response.writeHead(404).end('404 page not found\n');
    const body = handlers[pathname](searchParams, response);
    if (body !== undefined) response.end(body);
  });
  const socket = network.socketPath(name);
  await once(server.listen(socket), 'listening');
  onTestFinished(async () => {
    server.closeAllConnections();
    await once(server.close(), 'close');
  });
  await cluster.api.create(node(name, { status: network.status({ socket }) }));
}

/** The handler for the log of the controller-manager's pod on that node. */
export function controllerLog(nodeName: string, current: () => string, previous?: string) {
  const program = 'kube-controller-manager';
  const handler: Handler = (query, response) => {
    const log = query.get('previous') === 'true' ? previous : current();
    if (log === undefined) return void response.writeHead(400).end('previous container not found');
    const stamp = query.get('timestamps') === 'true' ? `${new Date().toISOString()} ` : '';
    return log.replace(/^(?=.)/gm, stamp);
  };
  return { [`/containerLogs/kube-system/${program}-${nodeName}/${program}`]: handler };
}
