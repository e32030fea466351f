/** Enough to hide latency, and too few to crowd a control plane that is already unwell. */
const MOST_AT_ONCE = 8;

/**
 * Works through the items a few at a time. Once one answers `false` or throws, no more are
 * started, and those under way are waited for.
 */
export async function inPool<T>(
  items: readonly T[],
  work: (item: T) => Promise<boolean>,
): Promise<void> {
  const queue = items.values();
  let stopped = false;
  const worker = async (): Promise<void> => {
    for (const item of queue) {
      if (stopped) return;
      try {
        if (!(await work(item))) stopped = true;
      } catch (error) {
        stopped = true;
        throw error;
      }
    }
  };
  const workers = await Promise.allSettled(Array.from({ length: MOST_AT_ONCE }, worker));
  for (const each of workers) if (each.status === 'rejected') throw each.reason;
}
