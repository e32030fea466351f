import { attachmentsOf } from '../inventory/attachments.ts';
import { isPresent } from '../inventory/collection.ts';
import { groupBy } from '../inventory/index-by.ts';
import { derived, type Inventory } from '../inventory/inventory.ts';
import { isTerminating } from '../inventory/objects/metadata.ts';
import type { Node } from '../inventory/objects/node.ts';
import type { PersistentVolume } from '../inventory/objects/storage.ts';
import { describeAll, identityOf, typedName } from '../inventory/reference.ts';
import { claimOf, diskOf } from '../inventory/volumes.ts';
import {
  type Fate,
  fateOf,
  isLeak,
  reclaimErases,
  volumesSharingDisk,
} from '../rules/data-fate.ts';
import { isReady } from '../rules/nodes.ts';
import { type Effect, type Stake, stakesOf } from '../rules/stakes.ts';
import { agree, sentences } from '../text/grammar.ts';
import type { Step } from '../text/step.ts';
import { type Guard, isRefusal, type Objection, type Override, objectionsOf } from './guards.ts';
import type { Item, Planner } from './plan.ts';
import { type Witness, witnessOf } from './witnesses.ts';
import type { Write } from './writes.ts';

interface DataCase extends Planner {
  readonly volume: PersistentVolume;
  /** With the PV's reclaim policy as it is. */
  readonly fate: Fate;
  /** With the PV set to Retain, where the flags ask for that. */
  readonly finalFate: Fate;
  /** Under `--all`, the nodes that still have the disk, for which it is skipped. */
  readonly holders: readonly string[];
  /** `--all` leaks only a PV that has nothing left but its stale protection. */
  readonly mustBeNamed: boolean;
}

const isShared = ({ inventory, volume }: DataCase): boolean =>
  volumesSharingDisk(inventory, volume).length > 0;

const onlyRetain = ({ consent }: DataCase): Override => ({
  flags: '--retain',
  given: consent.retain === true,
  advice: 'To keep the disk, add --retain, which sets the PV to Retain first.',
});

const leakVolume = ({ consent, mustBeNamed }: DataCase): Override => ({
  flags: '--leak-volume',
  given: consent.leakVolume === true && !mustBeNamed,
  advice: sentences(
    'Look for the disk in the backend. To let its PV go and take charge of the disk yourself, add --leak-volume, which saves the PV first.',
    mustBeNamed && 'Here that works only on a named object, not with --all.',
  ),
});

const DATA_GUARDS: readonly Guard<DataCase>[] = [
  { id: 'evidence-unreadable', test: ({ fate }) => fate.outcome === 'unknown' && fate.explanation },
  {
    id: 'data-destroyed',
    test: (it) =>
      it.fate.outcome === 'destroyed' && !isShared(it) && !isHeld(it) && it.fate.explanation,
    override: ({ consent }) => ({
      flags: '--retain or --delete-data',
      given: Boolean(consent.retain || consent.deleteData),
      advice:
        'Decide whether the data is still needed. To keep it, add --retain, which sets the PV to Retain first. To have it deleted for good, add --delete-data.',
    }),
  },
  {
    id: 'shared-disk-destroyed',
    test: (it) => it.fate.outcome === 'destroyed' && isShared(it) && it.fate.explanation,
    override: onlyRetain,
  },
  {
    id: 'mounted-disk-destroyed',
    test: (it) =>
      it.fate.outcome === 'destroyed' && !isShared(it) && isHeld(it) && it.fate.explanation,
    override: onlyRetain,
    steps: ({ commands, holders }) =>
      holders.map((name) => ({
        description: `To have the data deleted, first let ${name} unmount and detach the disk.`,
        command: commands.doctor('attachments', '--node', name),
      })),
  },
  {
    id: 'volume-leaked',
    test: ({ fate, finalFate }) => {
      if (fate.outcome === 'leaked') return fate.explanation;
      return (
        !isLeak(fate) &&
        finalFate.losesVolume &&
        `${finalFate.explanation} It is Terminating, and without it nothing records the disk.`
      );
    },
    override: leakVolume,
  },
  {
    id: 'reclaim-unverifiable',
    test: ({ fate }) => fate.outcome === 'unverifiable' && fate.explanation,
    override: leakVolume,
  },
];

const isHeld = ({ holders }: DataCase): boolean => holders.length > 0;

const nodesUsing = derived(({ nodes }: Inventory) =>
  groupBy(
    nodes.items.flatMap((node: Node) => node.status.volumesInUse.map((id) => ({ id, node }))),
    ({ id }) => id,
  ),
);

/** A named repair warns of a disk that a Ready node has mounted. `--all` skips any that is attached. */
function holdersOf(
  inventory: Inventory,
  volume: PersistentVolume,
  { detached = [] }: Effect,
  inBulk: boolean,
): string[] {
  const id = diskOf(volume)?.id ?? '';
  const names = [
    ...(nodesUsing(inventory).get(id) ?? [])
      .filter(({ node }) => inBulk || isReady(node))
      .map(({ node }) => node.metadata.name),
    ...(inBulk ? attachmentsOf(inventory).ofDisk(id) : []).map(({ nodeName }) => nodeName),
  ];
  return [...new Set(names)].filter((name) => !detached.some(({ nodeName }) => nodeName === name));
}

function withHolders(fate: Fate, holders: readonly string[]): Fate {
  if (fate.outcome !== 'destroyed' || holders.length === 0) return fate;
  const nodes = describeAll(holders.map((name) => ({ kind: 'Node', name })));
  const warning = `${nodes} still ${agree(holders, 'has', 'have')} it attached or mounted.`;
  return { ...fate, explanation: sentences(fate.explanation, warning) };
}

export interface DataOptions {
  /** Set under `--all`: that command, for the refusals that it can lift. */
  readonly bulkCommand?: string;
  /** Whether `--all --leak-volume` covers this item. */
  readonly leaksInBulk?: boolean;
}

interface Verdict extends Stake {
  readonly retains: boolean;
  readonly fate: Fate;
  readonly finalFate: Fate;
  readonly objections: readonly Objection[];
}

/** What the effect does to each volume's data, and which guards that fails. */
export function judgeData(
  planner: Planner,
  item: Item,
  effect: Effect,
  { bulkCommand, leaksInBulk }: DataOptions = {},
): Verdict[] {
  const { inventory, consent } = planner;
  const inBulk = bulkCommand !== undefined;
  return stakesOf(inventory, effect).map(({ volume, change }) => {
    const having = holdersOf(inventory, volume, effect, inBulk);
    const fate = withHolders(fateOf(inventory, volume, change), having);
    // The binder can still reclaim a Terminating PV as its claim goes. A leak must keep the data.
    const securesLeak = consent.leakVolume && isLeak(fate) && volume !== item.target;
    const retains =
      reclaimErases(volume) && fate.outcome !== 'kept' && Boolean(consent.retain || securesLeak);
    // Retain cannot bring back a disk that may be gone.
    const finalFate =
      retains && fate.outcome !== 'unverifiable'
        ? fateOf(inventory, volume, { ...change, retained: true })
        : fate;
    const mustBeNamed = inBulk && !(leaksInBulk && isLeak(fate));
    const holders = inBulk ? having : [];
    const subject = { ...planner, volume, fate, finalFate, holders, mustBeNamed };
    const objections = DATA_GUARDS.flatMap((guard) => {
      const rerun = guard.override === leakVolume && mustBeNamed ? undefined : bulkCommand;
      return objectionsOf([guard], subject, rerun ?? item.command, volume.metadata.name);
    });
    return { volume, change, retains, fate, finalFate, objections };
  });
}

/** Completes an item with its write, the `retain` writes that go before it, and their witnesses. */
export function withWrite(
  planner: Planner,
  item: Item,
  verdicts: readonly Verdict[],
  write: Write | undefined,
): Item {
  const retained = verdicts.filter(({ retains }) => retains);
  const retains = retained.map(({ volume }): Write => ({ action: 'retain', object: volume }));
  const expected = verdicts.flatMap(({ volume, retains }): Witness[] => {
    const claim = claimOf(planner.inventory, volume);
    const spec = { ...volume.spec, persistentVolumeReclaimPolicy: 'Retain' };
    return [
      witnessOf(retains ? { ...volume, spec } : volume),
      ...(isPresent(claim) ? [witnessOf(claim)] : []),
    ];
  });
  const witnesses = [
    ...(item.target ? [witnessOf(item.target)] : []),
    ...item.witnesses,
    ...expected,
  ];
  return {
    ...item,
    writes: [...retains, ...(write ? [write] : [])],
    fates: verdicts.map(({ finalFate }) => finalFate),
    witnesses: [...new Map(witnesses.map((each) => [identityOf(each.reference), each])).values()],
    nextSteps: [...item.nextSteps, ...verdicts.flatMap((each) => afterSteps(planner, each))],
  };
}

/** A refused item, with what would come of its write. */
export function withheld(item: Item, verdicts: readonly Verdict[], write: Write): Item {
  return { ...item, withheld: write, fates: verdicts.map(({ finalFate }) => finalFate) };
}

/** The item with its data guards, and with its write if every guard passes. */
export function guardedByData(planner: Planner, item: Item, effect: Effect, write: Write): Item {
  const verdicts = judgeData(planner, item, effect);
  const objections = [...item.objections, ...verdicts.flatMap((each) => each.objections)];
  const judged = { ...item, objections };
  return objections.some(isRefusal)
    ? withheld(judged, verdicts, write)
    : withWrite(planner, judged, verdicts, write);
}

/**
 * The item of a repair whose own write is in effect. Retain may still come in time, so only that is
 * left to guard.
 */
export function underWay(planner: Planner, item: Item, effect: Effect): Item {
  const judged = judgeData(planner, item, effect);
  const objections = judged.flatMap((each) => (each.retains ? each.objections : []));
  const verdicts = judged.map((each) =>
    each.objections.some(isRefusal) ? { ...each, retains: false, finalFate: each.fate } : each,
  );
  const mayBeSaved =
    !planner.consent.deleteData &&
    verdicts.some(({ finalFate }) => finalFate.outcome === 'destroyed');
  const notes = [
    ...item.notes,
    ...(mayBeSaved ? ['To keep the data, run this again now with --retain.'] : []),
  ];
  return withWrite(planner, { ...item, objections, notes }, verdicts, undefined);
}

function afterSteps({ inventory, commands }: Planner, verdict: Verdict): Step[] {
  const { volume, change, finalFate } = verdict;
  const name = typedName(volume);
  const claim = claimOf(inventory, volume);
  const isReleased = isPresent(claim) && (isTerminating(claim) || change.claimGoes);
  if (isLeak(finalFate) || (finalFate.outcome === 'kept' && isTerminating(volume))) {
    if (isPresent(claim) && !isReleased && !finalFate.losesVolume) return [];
    const handle = diskOf(volume)?.handle;
    const disk = handle ? `disk ${handle}` : 'its storage';
    const sharing = volumesSharingDisk(inventory, volume);
    const description =
      sharing.length > 0
        ? `Keep ${disk} in the backend: ${describeAll(sharing)} still ${agree(sharing, 'names', 'name')} it.`
        : `Once ${name} is gone, only the backup records ${disk}. Restore the PV from there, or if the data is not needed, delete it in the backend.`;
    return [{ description }];
  }
  if (finalFate.outcome === 'destroyed')
    return [
      { description: `Kubernetes erases the data of ${name} once it is released and detached.` },
    ];
  if (finalFate.outcome !== 'kept' || !isReleased) return [];
  const unbind = '{"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}';
  return [
    {
      description: `To use the data again, wait until ${name} is Released, let it take a new claim of the old name, and create that claim.`,
      command: commands.kubectl('patch', name, '-p', unbind),
    },
  ];
}
