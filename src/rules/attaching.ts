import { type Attachment, attachmentsOf, mountsOfAttachment } from '../inventory/attachments.ts';
import { isPresent } from '../inventory/collection.ts';
import { type Disk, hasCsiDriver } from '../inventory/disk.ts';
import { unique } from '../inventory/index-by.ts';
import { type Inventory, isAtLeast } from '../inventory/inventory.ts';
import type { Mount } from '../inventory/mounts.ts';
import { hasAnnotation, isTerminating } from '../inventory/objects/metadata.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import { MIGRATED_TO_ANNOTATION } from '../inventory/objects/storage.ts';
import { isScheduled, isWaiting, needsVolumes } from './pods.ts';

/** The CSI driver that serves the mount. Undefined for an in-tree volume not known to be migrated. */
export function csiDriverOf(
  inventory: Inventory,
  { source, disk, volume }: Mount,
): string | undefined {
  if (!disk) return source.csi?.driver;
  const migrated =
    !disk.inTree ||
    (isPresent(volume) && hasAnnotation(volume, MIGRATED_TO_ANNOTATION)) ||
    isAtLeast(inventory, disk.inTree.plugin.lockedSince);
  return migrated && hasCsiDriver(disk) ? disk.driver : undefined;
}

/** A missing CSIDriver object, or an unset field, means that it does. Undefined if not seen. */
export function driverAttaches(inventory: Inventory, driver: string): boolean | undefined {
  const found = inventory.csiDrivers.get(driver);
  return found === 'not-seen'
    ? undefined
    : found === 'absent' || found.spec.attachRequired !== false;
}

/** Whether the mount's disk must be attached before it can be used. Undefined if not seen. */
export function needsAttaching(inventory: Inventory, mount: Mount): boolean | undefined {
  const { disk } = mount;
  if (!disk) return false;
  if (csiDriverOf(inventory, mount) === undefined) return disk.inTree?.plugin.attaches ?? true;
  const isAttachedSomewhere = attachmentsOf(inventory).ofDisk(disk.id).length > 0;
  return driverAttaches(inventory, disk.driver) ?? (isAttachedSomewhere || undefined);
}

export function isSingleNode(disk: Disk | undefined): boolean {
  return disk?.multiNode === false;
}

export function isDetaching({ object }: Attachment): boolean {
  return object !== undefined && isTerminating(object);
}

export function isAttached({ object }: Attachment): boolean {
  return object?.status.attached ?? true;
}

/** The error of the operation that is under way. An earlier operation's may linger beside it. */
export function currentError({
  object,
}: Attachment):
  | { operation: 'attach' | 'detach'; message: string; errorCode?: number }
  | undefined {
  if (!object) return undefined;
  const { attached, attachError, detachError } = object.status;
  if (detachError) return { ...detachError, operation: 'detach' };
  return attachError && !attached && !isTerminating(object)
    ? { ...attachError, operation: 'attach' }
    : undefined;
}

export interface Users {
  /** Every pod on the attachment's node that names its volume, finished ones included. */
  readonly here: readonly Pod[];
  /** Those of them that keep it attached. */
  readonly holding: readonly Pod[];
  /** Pods on other nodes that cannot start until it lets go. */
  readonly waitingElsewhere: readonly Pod[];
}

export function usersOf(inventory: Inventory, attachment: Attachment): Users {
  const { nodeName, disk } = attachment;
  const pods = unique(mountsOfAttachment(inventory, attachment).map(({ pod }) => pod));
  const here = pods.filter((pod) => pod.spec.nodeName === nodeName);
  const hasOwnAttachment = (pod: Pod): boolean =>
    attachmentsOf(inventory)
      .ofDisk(disk?.id)
      .some((other) => other.nodeName === pod.spec.nodeName && isAttached(other));
  const waitsForThis = (pod: Pod): boolean =>
    pod.spec.nodeName !== nodeName &&
    isScheduled(pod) &&
    isWaiting(pod) &&
    !disk?.multiNode &&
    !hasOwnAttachment(pod);
  return {
    here,
    holding: here.filter((pod) => needsVolumes(inventory, pod)),
    waitingElsewhere: pods.filter(waitsForThis),
  };
}

/** A CSI volume that the Node lists as attached, with no VolumeAttachment behind it. */
export function isLeftoverEntry(inventory: Inventory, { object, driver }: Attachment): boolean {
  return (
    !object &&
    !driver.startsWith('kubernetes.io/') &&
    !driver.startsWith('flexvolume-') &&
    inventory.volumeAttachments.complete
  );
}
