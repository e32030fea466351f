import type { Host } from '../host.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Lets the work clean up after Ctrl-C. The program then ends by that signal, as it would have. */
export async function interruptible(
  host: Host,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const stop = new AbortController();
  const interrupt = (name: NodeJS.Signals): void => stop.abort(name);
  for (const name of SIGNALS) host.once(name, interrupt);
  try {
    await work(stop.signal);
  } finally {
    for (const name of SIGNALS) host.off(name, interrupt);
    if (stop.signal.aborted) host.kill(host.pid, stop.signal.reason);
  }
}
