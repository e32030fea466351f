import { EXIT, type ExitCode } from '../cli/exit-codes.ts';
import { print } from '../cli/print.ts';
import type { Session } from '../cli/session.ts';
import { UserError } from '../errors.ts';
import { unique } from '../inventory/index-by.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { uncheckedFor } from '../inventory/needs.ts';
import { describe } from '../inventory/reference.ts';
import { planLines, planSummary } from '../output/repair-plan.ts';
import { repairBody, resultLines, writeLines } from '../output/repair-result.ts';
import type { Item, Repair } from '../plans/plan.ts';
import {
  type Ending,
  type Outcome,
  outcomeOf,
  type Progress,
  startProgress,
} from '../plans/progress.ts';
import { printable } from '../text/printable.ts';
import { backUp, defaultBackupFolder } from './backup.ts';
import { carryOut } from './carry-out.ts';
import { confirm } from './confirm.ts';
import { follow } from './follow.ts';
import { inPool } from './pool.ts';
import { readEvidence } from './read-evidence.ts';
import { noteFailure, type Workbench } from './workbench.ts';
import { rehearse } from './write.ts';

export interface RepairFlags {
  readonly dryRun: 'none' | 'client' | 'server';
  readonly yes?: boolean;
  readonly backupDir?: string;
  readonly wait?: boolean;
  readonly timeout?: number;
}

/** The one path of every repair: plan, rehearse, ask, back up, check again, write, follow, report. */
export async function runRepair(
  session: Session,
  repair: Repair,
  flags: RepairFlags,
): Promise<ExitCode> {
  const { terminal, host } = session;
  const client = await session.client();
  const workbench: Workbench = {
    client,
    read: async (question) => {
      const inventory = await readEvidence(
        client,
        (lists) => session.readCluster(lists, { consistent: true }),
        question,
      );
      return { inventory, commands: session.commands(inventory) };
    },
    showProgress: (text) => terminal.progress(text),
  };

  const advisor = await workbench.read(repair.question);
  const { inventory } = advisor;
  session.warnIfUnsupported(inventory);
  requireListing(inventory, repair);
  const items = repair.plan(advisor);
  const all = items.map(startProgress);
  const writing = all.filter(({ finished }) => !finished);
  const willAsk = writing.length > 0 && flags.dryRun === 'none' && !flags.yes;
  showPlan(session, workbench, items, willAsk);

  let backup: string | undefined;
  async function proceed(): Promise<Ending> {
    if (flags.dryRun !== 'client' && !(await rehearseAll(workbench, writing))) return 'ran';
    if (flags.dryRun !== 'none') return 'dry-run';
    if (willAsk && !(await ask(session, planSummary(client.target, items)))) return 'not-confirmed';
    if (writing.length > 0) {
      await noteFailure(writing, async () => {
        workbench.showProgress('Saving a backup');
        const folder = flags.backupDir || defaultBackupFolder(host);
        const saved = writing.map(({ item }) => item);
        backup = await backUp(client, folder, repair.name, saved);
        // Said now, so that it is known even if the run is killed.
        terminal.printAside([`Backup: ${printable(backup)}`]);
        await carryOut(workbench, repair, writing);
        return true;
      });
    }
    return 'ran';
  }

  const ending = await proceed();
  const run = {
    ending,
    dryRun: flags.dryRun,
    all,
    backup,
    ifNone: repair.ifNone,
    ...client.target,
  };
  // Said before the wait, which may be long or be interrupted.
  const said = session.flags.output === undefined ? writeLines(run) : [];
  terminal.print(said);
  const detaching = all.filter(({ item, finished }) => finished && isFollowed(item));
  if (ending === 'ran' && flags.dryRun === 'none' && flags.wait !== false && detaching.length > 0) {
    terminal.say('Waiting for the detach. It goes on if you stop waiting.');
    await noteFailure(detaching, async () => {
      await follow(workbench, inventory, detaching, flags.timeout ?? 0);
      return true;
    });
  }
  await print(session, {
    kind: 'Repair',
    body: repairBody(run),
    unchecked: uncheckedFor(inventory, repair.question),
    lines: () => resultLines(terminal.style, run).slice(said.length),
  });
  return reportErrors(session, all, ending);
}

function isFollowed({ awaited, objections }: Item): boolean {
  return awaited.length > 0 && objections.every(({ lifted }) => lifted);
}

function requireListing(inventory: Inventory, { listing }: Repair): void {
  const [gap] = listing ? uncheckedFor(inventory, () => [listing]) : [];
  if (gap) throw new UserError(`cannot read ${gap.what}: ${gap.reason}`);
}

/** Nobody may be asked about a plan that went into a pipe. */
function showPlan(
  { terminal, flags, host }: Session,
  { client }: Workbench,
  items: readonly Item[],
  willAsk: boolean,
): void {
  const isDocument = flags.output !== undefined;
  if (!isDocument) terminal.print(planLines(terminal.style, client.target, items));
  if (isDocument || (willAsk && host.stdin.isTTY && !host.stdout.isTTY))
    terminal.printAside(planLines(terminal.errorStyle, client.target, items));
}

async function rehearseAll(workbench: Workbench, all: readonly Progress[]): Promise<boolean> {
  let tried = 0;
  await inPool(all, (progress) =>
    noteFailure([progress], async () => {
      for (const write of progress.item.writes) await rehearse(workbench.client, write);
      workbench.showProgress(`Dry run on the server: ${++tried} of ${all.length}`);
      return true;
    }),
  );
  return all.every(({ error }) => !error);
}

async function ask({ terminal, host }: Session, summary: string): Promise<boolean> {
  if (!host.stdin.isTTY) {
    terminal.say('There is no terminal to ask in. Read the plan, then add --yes to go ahead.');
    return false;
  }
  terminal.say(summary);
  return confirm(host, 'Type "yes" to go ahead: ');
}

const REFUSED: readonly Outcome[] = ['refused', 'partly-done', 'not-confirmed', 'not-attempted'];

function reportErrors(
  { terminal, flags }: Session,
  all: readonly Progress[],
  ending: Ending,
): ExitCode {
  const outcomes = all.map((progress) => outcomeOf(progress, ending));
  const missing = flags.ignoreNotFound
    ? []
    : all.filter((_, index) => outcomes[index] === 'not-found');
  const errors = unique(all.flatMap(({ error }) => error ?? []));
  for (const { item } of missing) {
    const steps = item.nextSteps.flatMap(({ description, command }) => [description, command]);
    terminal.fail(`${describe(item.object)} not found`, steps.join('\n'));
  }
  for (const { message, remedy } of errors) terminal.fail(message, remedy);
  if (missing.length + errors.length > 0) return EXIT.error;
  if (outcomes.some((outcome) => REFUSED.includes(outcome))) return EXIT.refused;
  return outcomes.includes('still-attached') ? EXIT.fault : EXIT.ok;
}
