import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

// The pipe closes however the parent ends, SIGKILL included, and that kills the daemon.
const DIE_WITH_PARENT = 'exec 3<&0; (read -r _ <&3; kill -KILL $$ 2>/dev/null) & exec "$@" 3<&-';

export type Daemon = ReturnType<typeof startDaemon>;

export function startDaemon(program: string, args: string[], logFile: string, env = {}) {
  const log = openSync(logFile, 'a');
  const child = spawn('/bin/sh', ['-c', DIE_WITH_PARENT, 'sh', program, ...args], {
    stdio: ['pipe', log, log],
    env: { PATH: process.env.PATH, ...env },
    // Its own process group, so that Ctrl-C cannot end the watcher before the daemon.
    detached: true,
  });
  closeSync(log);
  const exited = once(child, 'exit');
  const readLog = () => readFileSync(logFile, 'utf8');

  return {
    pid: child.pid,
    logFile,
    readLog,
    /** Waits until `ready` holds, and fails with the log if the daemon ends first. */
    async until(ready: () => unknown, timeoutMs = 150_000) {
      const deadline = Date.now() + timeoutMs;
      while (!(await ready())) {
        const ended = child.exitCode !== null || child.signalCode !== null;
        if (ended || Date.now() > deadline) {
          throw new Error(`${program} did not become ready:\n${readLog().slice(-3000)}`);
        }
        await sleep(100);
      }
    },
    async stop() {
      child.stdin?.end();
      await exited;
    },
  };
}

export async function freePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
