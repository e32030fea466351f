import { identityOf } from '../inventory/reference.ts';
import type { Repair } from '../plans/plan.ts';
import type { Progress } from '../plans/progress.ts';
import { recheck, recheckNeeds } from '../plans/recheck.ts';
import type { Witness } from '../plans/witnesses.ts';
import type { Write } from '../plans/writes.ts';
import { SECOND } from '../text/duration.ts';
import { EventRecorder } from './events.ts';
import { inPool } from './pool.ts';
import { noteFailure, type Workbench } from './workbench.ts';
import { attempt } from './write.ts';

/** A long batch stops to read again, so that no write rests on older evidence than this. */
const EVIDENCE_LIFE_MS = 30 * SECOND;
const MOST_TRIES = 4;

interface Job {
  readonly progress: Progress;
  readonly writes: readonly Write[];
  readonly witnesses: readonly Witness[];
}

/**
 * Makes the confirmed writes in rounds. Each round reads the cluster and runs the guards again. A
 * lost race or a lost reply ends the round, and a refusal or a failure ends the run.
 */
export async function carryOut(
  workbench: Workbench,
  repair: Repair,
  all: readonly Progress[],
): Promise<void> {
  const { client, showProgress } = workbench;
  const events = new EventRecorder(client);
  const tries = new Map<Progress, number>();
  let finished = 0;

  async function run({ progress, writes, witnesses }: Job): Promise<boolean> {
    for (const write of writes) {
      const planned = plannedAs(progress, write);
      const onDoubt = (inDoubt: boolean): void => {
        if (inDoubt) progress.sent.set(planned, null);
        else progress.sent.delete(planned);
      };
      // Retain rests on nothing, and the witnesses of the last write show that it took effect.
      const tried = await attempt(
        client,
        write,
        write.action === 'retain' ? [] : witnesses,
        onDoubt,
      );
      if (tried.result === 'stale') {
        tries.set(progress, (tries.get(progress) ?? 0) + 1);
        if (tries.get(progress) === MOST_TRIES) throw tried.error;
        return false;
      }
      if (tried.result === 'written') progress.sent.set(planned, true);
    }
    // A write whose reply was lost has shown up by now.
    for (const write of progress.sent.keys()) progress.sent.set(write, true);
    progress.finished = true;
    showProgress(`Repaired ${++finished} of ${all.length}`);
    for (const write of progress.sent.keys()) await events.record(progress.item, write);
    return true;
  }

  async function round(open: readonly Progress[]): Promise<boolean> {
    const advisor = await workbench.read((known) => [
      ...repair.question(known),
      ...open.flatMap(({ item }) => recheckNeeds(item)),
    ]);
    const expiry = performance.now() + EVIDENCE_LIFE_MS;
    const plans = new Map(repair.plan(advisor).map((item) => [identityOf(item.object), item]));
    const jobs = open.flatMap((progress): Job[] => {
      const { item } = progress;
      const verdict = recheck(advisor.inventory, progress, plans.get(identityOf(item.object)));
      if ('writes' in verdict) return [{ progress, ...verdict }];
      progress.refusals = verdict.refusals;
      return [];
    });
    if (jobs.length < open.length) return false;
    await inPool(
      jobs,
      async (job) =>
        (await noteFailure([job.progress], () => run(job))) && performance.now() < expiry,
    );
    return open.every(({ error }) => !error);
  }

  for (;;) {
    const open = all.filter((progress) => !progress.finished);
    if (open.length === 0 || !(await noteFailure(open, () => round(open)))) return;
  }
}

/** The write of the plan that this is the rest of. */
function plannedAs({ item }: Progress, write: Write): Write {
  const isSame = ({ action, object }: Write): boolean =>
    action === write.action && object === write.object;
  return item.writes.find(isSame) ?? write;
}
