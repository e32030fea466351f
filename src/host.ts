/** What the program may use of its process. Only an entry point touches `process` itself. */
export type Host = Pick<
  NodeJS.Process,
  'env' | 'platform' | 'stdin' | 'stdout' | 'stderr' | 'once' | 'off' | 'kill' | 'pid'
>;

export const ERASE_LINE = '\r\x1b[K';

/** Whether standard error is a terminal that obeys ERASE_LINE. */
export function canRedraw({ stderr, env }: Host): boolean {
  return stderr.isTTY && env.TERM !== 'dumb';
}
