import type { Attachment } from '../inventory/attachments.ts';
import { isPresent } from '../inventory/collection.ts';
import { groupBy, unique } from '../inventory/index-by.ts';
import { derived, type Inventory } from '../inventory/inventory.ts';
import { mountsOfPod } from '../inventory/mounts.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import type { Claim, PersistentVolume } from '../inventory/objects/storage.ts';
import { volumeOf, volumesOfDisk } from '../inventory/volumes.ts';
import type { Change } from './data-fate.ts';
import type { StorageObject } from './finalizers.ts';

type Removable = Pod | StorageObject;

/** What a repair, or a step that it prints, sets in motion. */
export interface Effect {
  readonly removed?: readonly Removable[];
  readonly detached?: readonly Attachment[];
  /** From the PV among `removed`. */
  readonly removedVolumeFinalizers?: readonly string[];
}

/** A PV whose fate an effect may decide, and what the effect changes for it. */
export interface Stake {
  readonly volume: PersistentVolume;
  readonly change: Change;
}

const dependantsByOwner = derived(({ pods, claims }: Inventory) =>
  groupBy(
    [...pods.items, ...claims.items].flatMap((dependant: Pod | Claim) =>
      dependant.metadata.ownerReferences.map(({ uid }) => ({ uid, dependant })),
    ),
    ({ uid }) => uid || undefined,
  ),
);

/**
 * The objects, and every pod and claim that the garbage collector may take after them. One owner
 * going is enough, since whether the others still exist is not known.
 */
export function withDependants(inventory: Inventory, objects: readonly Removable[]): Removable[] {
  const going = new Set(objects);
  for (const { metadata } of going) {
    for (const { dependant } of dependantsByOwner(inventory).get(metadata.uid) ?? [])
      going.add(dependant);
  }
  return [...going];
}

/** A backend will not delete an attached disk, so a detach lets any PV of that disk reclaim it. */
export function volumesBehind(
  inventory: Inventory,
  { volume, disk }: Pick<Attachment, 'volume' | 'disk'>,
): PersistentVolume[] {
  return unique([...(isPresent(volume) ? [volume] : []), ...volumesOfDisk(inventory, disk?.id)]);
}

export function stakesOf(inventory: Inventory, effect: Effect): Stake[] {
  const { removed = [], detached = [], removedVolumeFinalizers } = effect;
  const going = withDependants(inventory, removed);
  const goingUids = new Set(going.map(({ metadata }) => metadata.uid));
  const volumesOf = (object: Removable): PersistentVolume[] => {
    if (object.kind === 'PersistentVolume') return [object];
    if (object.kind === 'PersistentVolumeClaim')
      return [volumeOf(inventory, object)].filter(isPresent<PersistentVolume>);
    return object.kind === 'Pod'
      ? mountsOfPod(inventory, object).flatMap((mount) => volumesBehind(inventory, mount))
      : [];
  };
  return unique([
    ...going.flatMap(volumesOf),
    ...detached.flatMap((attachment) => volumesBehind(inventory, attachment)),
  ]).map((volume) => ({
    volume,
    change: {
      claimGoes: goingUids.has(volume.spec.claimRef?.uid ?? ''),
      removedVolumeFinalizers: removed.includes(volume) ? removedVolumeFinalizers : undefined,
    },
  }));
}
