import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { onTestFinished } from 'vitest';

/** Listens on a free loopback port until the test ends. Gives `127.0.0.1:PORT`. */
export async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function join(client: Socket, server: string) {
  pipeline(client, connect(Number(new URL(server).port), '127.0.0.1'), client, () => {});
}

/** An HTTP proxy that records what it is asked for, and connects every tunnel to `server`. */
export async function httpTunnel(server: string, status = 200) {
  const asked: { target?: string; authorization?: string }[] = [];
  const proxy = createHttpServer().on('connect', (request, client: Socket) => {
    asked.push({ target: request.url, authorization: request.headers['proxy-authorization'] });
    client.write(`HTTP/1.1 ${status} Status\r\n\r\n`);
    if (status === 200) join(client, server);
    else client.end();
  });
  return { asked, address: await listen(proxy) };
}

/** The same for SOCKS 5, for requests that give a host name. */
export async function socksTunnel(server: string) {
  const asked: string[] = [];
  const proxy = createServer((client) => {
    client.once('data', () => {
      client.write(Buffer.from([5, 0]));
      client.once('data', (request) => {
        asked.push(request.subarray(5, -2).toString());
        client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        join(client, server);
      });
    });
  });
  return { asked, address: await listen(proxy) };
}
