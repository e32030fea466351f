// Runs inside a test kubelet's namespaces, beside it. It carries connections in and out over Unix
// sockets, and stands in for the container runtime, which cannot run here.
import { spawn } from 'node:child_process';
import { createServer as createHttp2Server } from 'node:http2';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [folder, apiPort, ...kubeletCommand] = process.argv.slice(2);

const relayTo = (...address) =>
  createServer((client) => pipeline(client, connect(...address), client, () => {}));
relayTo(`${folder}/api.sock`).listen(Number(apiPort), '127.0.0.1');
relayTo(10250, '127.0.0.1').listen(`${folder}/kubelet.sock`);

/** A protobuf field: a number below 128, or text or fields of fewer than 128 bytes. */
function field(number, ...parts) {
  if (typeof parts[0] === 'number') return Buffer.from([number << 3, parts[0]]);
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([(number << 3) | 2, bytes.length]), bytes]);
}
const holds = (condition) => field(1, field(1, condition), field(2, 1));
const usage = [
  field(1, 1),
  field(2, field(1, '/var/lib')),
  field(3, field(1, 1)),
  field(4, field(1, 1)),
];
const ANSWERS = {
  Version: [field(1, '0.1.0'), field(2, 'stand-in'), field(3, '1.0.0'), field(4, 'v1')],
  Status: [field(1, holds('RuntimeReady'), holds('NetworkReady'))],
  ImageFsInfo: [field(1, ...usage), field(2, ...usage)],
};

createHttp2Server()
  .on('stream', (stream, headers) => {
    const method = headers[':path'].split('/').at(-1);
    const isKnown = method !== 'RuntimeConfig';
    const answer = Buffer.concat(ANSWERS[method] ?? []);
    stream.on('error', () => {}).resume();
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': isKnown ? '0' : '12' }));
    stream.respond(
      { ':status': 200, 'content-type': 'application/grpc' },
      { waitForTrailers: true },
    );
    stream.end(Buffer.concat([Buffer.from([0, 0, 0, 0, answer.length]), answer]));
  })
  .listen('/run/runtime.sock', () => {
    const [program, ...args] = kubeletCommand;
    spawn(program, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1));
  });
