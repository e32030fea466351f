import { isPresent } from '../inventory/collection.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { isTerminating } from '../inventory/objects/metadata.ts';
import type { Claim, PersistentVolume } from '../inventory/objects/storage.ts';
import { describe, describeAll, typedName } from '../inventory/reference.ts';
import {
  claimOf,
  diskOf,
  volumeAttachmentsNaming,
  volumeOf,
  volumesOfDisk,
} from '../inventory/volumes.ts';
import { agree, sentences } from '../text/grammar.ts';
import { isReclaimFinalizer, VOLUME_PROTECTION } from './finalizer-names.ts';
import type { StorageObject } from './finalizers.ts';

/** The end state of the data, once Kubernetes has released every finalizer that it can. */
export interface Fate {
  /**
   * `leaked`: the disk was meant to be deleted, but stays with no PV that names it.
   * `unverifiable`: it was either deleted already or leaked, and the API cannot show which.
   * `none`: there is no volume. `unknown`: something that decides it could not be read.
   */
  readonly outcome: 'kept' | 'destroyed' | 'leaked' | 'unverifiable' | 'none' | 'unknown';
  readonly explanation: string;
  readonly volume?: PersistentVolume;
  /** The data is kept, but its PV goes as a side effect, so nothing records the disk any more. */
  readonly losesVolume?: boolean;
}

/** What a repair would change. With none, the fate is that of the cluster as it stands. */
export interface Change {
  /** A claim that is not Terminating yet would go, as when the pod that owns it is evicted. */
  readonly claimGoes?: boolean;
  readonly removedVolumeFinalizers?: readonly string[];
  /** The PV would first be set to Retain. */
  readonly retained?: boolean;
}

/** Whether a disk that was meant to be deleted may outlive its PV. */
export function isLeak({ outcome }: Fate): boolean {
  return outcome === 'leaked' || outcome === 'unverifiable';
}

/** The other PVs that name the same disk. */
export function volumesSharingDisk(
  inventory: Inventory,
  volume: PersistentVolume,
): PersistentVolume[] {
  return volumesOfDisk(inventory, diskOf(volume)?.id).filter((other) => other !== volume);
}

/** Whether releasing the PV erases its data. */
export function reclaimErases(volume: PersistentVolume): boolean {
  return volume.spec.persistentVolumeReclaimPolicy !== 'Retain';
}

export function fateOf(inventory: Inventory, object: StorageObject, change: Change = {}): Fate {
  if (object.kind === 'PersistentVolume') return fateOfVolume(inventory, object, change);
  if (object.kind === 'PersistentVolumeClaim') return fateOfClaim(inventory, object, change);
  const name = object.spec.source.persistentVolumeName;
  const volume = name === '' ? 'absent' : inventory.volumes.get(name);
  if (volume === 'not-seen')
    return { outcome: 'unknown', explanation: `pv/${name} could not be read.` };
  if (isPresent(volume)) return fateOfVolume(inventory, volume, change);
  return { outcome: 'kept', explanation: 'Detaching deletes no data.' };
}

function fateOfClaim(inventory: Inventory, claim: Claim, change: Change): Fate {
  const volume = volumeOf(inventory, claim);
  if (isPresent(volume)) return fateOfVolume(inventory, volume, change);
  return volume === 'absent'
    ? { outcome: 'none', explanation: 'No PV is bound to the claim, so no data goes with it.' }
    : {
        outcome: 'unknown',
        explanation: "The claim's PV could not be read, so its reclaim policy is not known.",
      };
}

function fateOfVolume(inventory: Inventory, volume: PersistentVolume, change: Change): Fate {
  const fate = (outcome: Fate['outcome'], explanation: string): Fate => ({
    outcome,
    explanation,
    volume,
  });
  const name = typedName(volume);
  const policy = volume.spec.persistentVolumeReclaimPolicy;
  const handle = diskOf(volume)?.handle;
  const disk = handle ? `disk ${handle}` : 'its storage';
  const claim = claimOf(inventory, volume);
  const claimStays = isPresent(claim) && !isTerminating(claim) && !change.claimGoes;
  const wasBound = Boolean(volume.spec.claimRef?.uid);
  const erases = reclaimErases(volume) && !change.retained;
  const remaining = volume.metadata.finalizers.filter(
    (each) => !change.removedVolumeFinalizers?.includes(each),
  );
  const awaitsReclaim = erases && wasBound && remaining.some(isReclaimFinalizer);
  const volumeGoes = isTerminating(volume);

  if (volumeGoes && claimStays && (awaitsReclaim || remaining.includes(VOLUME_PROTECTION))) {
    return fate(
      'kept',
      `${name} is Terminating, so it cannot be attached anew. It stays, with ${disk}, for as long as ${describe(claim)} does.`,
    );
  }
  if (!erases) {
    const is = reclaimErases(volume) ? 'becomes' : 'is';
    const mayBeLate =
      reclaimErases(volume) &&
      wasBound &&
      claim === 'absent' &&
      volumeAttachmentsNaming(inventory, volume).length === 0;
    return {
      ...fate(
        'kept',
        sentences(
          `${name} ${is} Retain, so ${disk} is kept${volumeGoes ? ', though the PV itself goes' : ''}.`,
          mayBeLate &&
            'Check the backend: its deletion may have begun, and Retain cannot stop that.',
        ),
      ),
      losesVolume: volumeGoes && (reclaimErases(volume) || isPresent(claim)),
    };
  }
  if (claim === 'not-seen')
    return fate('unknown', `${name} is ${policy}, and its claim could not be read.`);
  if (!volumeGoes && (claimStays || !wasBound))
    return fate('kept', `${name} is not being released, so ${disk} is kept.`);

  const sharing = volumesSharingDisk(inventory, volume);
  const alsoNamed =
    sharing.length > 0 && `${describeAll(sharing)} ${agree(sharing, 'is', 'are')} the same disk.`;
  if (!volumeGoes || awaitsReclaim) {
    const erased = policy === 'Recycle' ? 'wiped' : 'deleted';
    return fate(
      'destroyed',
      sentences(
        `${name} is ${policy}, so ${disk} is ${erased} with all its data once the PV is released.`,
        alsoNamed,
      ),
    );
  }
  const cannotHaveBeenReclaimed =
    !wasBound ||
    isPresent(claim) ||
    volume.metadata.finalizers.some(isReclaimFinalizer) ||
    volumeAttachmentsNaming(inventory, volume).length > 0;
  return cannotHaveBeenReclaimed
    ? fate(
        'leaked',
        sentences(
          `${name} is ${policy} but goes without being reclaimed, so ${disk} is likely left behind.`,
          alsoNamed,
        ),
      )
    : fate(
        'unverifiable',
        `${name} is ${policy}, and the API cannot show whether ${disk} was deleted already. Check the backend.`,
      );
}
