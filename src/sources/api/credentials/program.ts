import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { UNATTENDED_LIMIT_MS } from './credentials.ts';

interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly readsTerminal: boolean;
  /** Whether someone can see its prompts. */
  readonly attended: boolean;
}

/** Runs a program that signs the user in. Throws only if it cannot start. */
export async function runProgram(
  program: Program,
): Promise<{ output: string; failure: string | undefined }> {
  const { command, args, env, readsTerminal, attended } = program;
  const child = spawn(command, args, {
    env,
    stdio: [readsTerminal ? 'inherit' : 'ignore', 'pipe', attended ? 'inherit' : 'ignore'],
  });
  const giveUp = (): void => {
    child.kill();
    child.stdout.destroy();
  };
  const timer = attended ? undefined : setTimeout(giveUp, UNATTENDED_LIMIT_MS);
  try {
    const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'close')]);
    const failure = signal ? `was ended by ${signal}` : `failed with exit code ${code}`;
    return { output, failure: code === 0 ? undefined : failure };
  } finally {
    clearTimeout(timer);
  }
}
