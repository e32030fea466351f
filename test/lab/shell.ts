import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { parseOutput } from './schema.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const PLUGIN = join(ROOT, 'bin', 'kubectl-volume_doctor');

export interface RunOptions {
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  cwd?: string;
}

/** A user's shell. It inherits nothing, so no test can reach a cluster that it did not start. */
export class Shell {
  readonly home: string;
  readonly env: Record<string, string>;

  constructor(home: string, kubeconfig = join(home, 'no-kubeconfig'), kubectl?: string) {
    const folders = [PLUGIN, kubectl, process.execPath].flatMap((path) =>
      path ? dirname(path) : [],
    );
    this.home = home;
    this.env = {
      HOME: home,
      KUBECONFIG: kubeconfig,
      PATH: [...folders, '/usr/bin', '/bin'].join(delimiter),
    };
  }

  spawn(program: string, args: string[], { env, cwd = this.home }: RunOptions = {}) {
    return spawn(program, args, { env: { ...this.env, ...env }, cwd });
  }

  async run(program: string, args: string[], options: RunOptions = {}) {
    const child = this.spawn(program, args, options);
    // A program may exit without reading its input.
    child.stdin.on('error', () => {}).end(options.input);
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return {
      code: code as number | null,
      stdout,
      stderr,
      json() {
        if (!stdout) throw new Error(`No output, exit ${code}: ${stderr}`);
        return parseOutput(stdout);
      },
    };
  }

  kubectl(args: string[], options?: RunOptions) {
    return this.run('kubectl', args, options);
  }

  /** The built plugin, through real kubectl. */
  doctor(args: string[], options?: RunOptions) {
    return this.kubectl(['volume-doctor', ...args], options);
  }

  /** The built plugin by itself, for tests that need neither a cluster nor kubectl. */
  plugin(args: string[], options?: RunOptions) {
    return this.run(process.execPath, [PLUGIN, ...args], options);
  }

  spawnPlugin(args: string[]) {
    return this.spawn(process.execPath, [PLUGIN, ...args]);
  }
}
