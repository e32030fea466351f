// Clearing a fault can let a pending deletion finish, so these steps come before all others.
import { unique } from '../inventory/index-by.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { isTerminating } from '../inventory/objects/metadata.ts';
import type { PersistentVolume } from '../inventory/objects/storage.ts';
import { describeAll } from '../inventory/reference.ts';
import { fateOf } from '../rules/data-fate.ts';
import { type Stake, stakesOf } from '../rules/stakes.ts';
import type { Step } from '../text/step.ts';
import type { Draft } from './finding.ts';
import { retentionSteps } from './pod-steps.ts';
import { type Advisor, retainCommand, saveStep } from './steps.ts';

/** More names than this make a command that nobody can check. */
const MOST_IN_A_COMMAND = 20;

/** The draft's steps, led by whatever keeps its data and that of its symptoms. */
export function safeguardedSteps(
  advisor: Advisor,
  draft: Draft,
  symptoms: readonly Draft[],
): Step[] {
  const { inventory } = advisor;
  const fates = [draft, ...symptoms]
    .flatMap((each) => stakesIn(inventory, each))
    .map(({ volume, change }) => ({ ...fateOf(inventory, volume, change), volume }));
  const volumesWhere = (test: (fate: (typeof fates)[number]) => boolean): PersistentVolume[] =>
    unique(fates.filter(test).map(({ volume }) => volume));
  const erased = volumesWhere(({ outcome }) => outcome === 'destroyed');
  const unrecorded = volumesWhere(
    ({ volume, outcome, losesVolume }) =>
      isTerminating(volume) && (outcome !== 'kept' || losesVolume === true),
  );
  const saves = unrecorded.map((volume) => saveStep(advisor, [volume]).command);
  const retains = erased.map((volume) => retainCommand(advisor, [volume]));
  const retention = retentionSteps(advisor, draft.stops ?? []);
  const hoisted = new Set([...saves, ...retains, ...retention.map(({ command }) => command)]);
  return [
    // Retain frees a Terminating PV from its provisioner, so it may be gone a moment later.
    ...(unrecorded.length > 0 ? [saveAllStep(advisor, unrecorded)] : []),
    ...(erased.length > 0 ? [keepStep(advisor, erased)] : []),
    ...retention,
    ...draft.nextSteps.filter(({ command }) => command === undefined || !hoisted.has(command)),
  ];
}

function stakesIn(inventory: Inventory, draft: Draft): Stake[] {
  const { releases = [], stops = [], attachments } = draft;
  return stakesOf(inventory, { removed: [...releases, ...stops], detached: attachments });
}

function saveAllStep(advisor: Advisor, volumes: readonly PersistentVolume[]): Step {
  const step = saveStep(advisor, volumes);
  return volumes.length > MOST_IN_A_COMMAND
    ? { ...step, command: advisor.commands.kubectl('get', 'pv', '-o', 'yaml') }
    : step;
}

function keepStep(advisor: Advisor, volumes: readonly PersistentVolume[]): Step {
  const risk = `The data of ${describeAll(volumes)} is erased as soon as this fault clears.`;
  return volumes.length > MOST_IN_A_COMMAND
    ? {
        description: `${risk} To keep any, set its PV's reclaim policy to Retain first.`,
        command: advisor.commands.kubectl('get', 'pv'),
      }
    : {
        description: `${risk} To keep it, run this first.`,
        command: retainCommand(advisor, volumes),
      };
}
