// Nothing records when a pod went, so other traces must tell a stuck detach from a routine one.
import { type Attachment, claimOfAttachment } from '../inventory/attachments.ts';
import { ifPresent, objectKey } from '../inventory/collection.ts';
import { groupBy } from '../inventory/index-by.ts';
import { derived, type Inventory } from '../inventory/inventory.ts';
import { lastSeen } from '../inventory/objects/evidence.ts';
import { claimOf } from '../inventory/volumes.ts';
import { usersOf } from '../rules/attaching.ts';
import { scheduledAt, stoppedAt } from '../rules/pods.ts';
import { earliest, latest } from './finding.ts';

/** By node and namespace. A pod that still exists was only restarted, or carries its own date. */
const lastKills = derived(({ events, pods }: Inventory) => {
  const kills = groupBy(events.items, ({ reason, source, metadata, involvedObject }) =>
    reason === 'Killing' &&
    ifPresent(pods.get(involvedObject.name, metadata.namespace))?.metadata.uid !==
      involvedObject.uid
      ? objectKey(source.host, metadata.namespace)
      : undefined,
  );
  return new Map([...kills].map(([place, group]) => [place, latest(group.map(lastSeen))]));
});

/** The latest sign that a pod let go of the attachment. Undefined if there is none. */
export function lastSignOfUse(inventory: Inventory, attachment: Attachment): string | undefined {
  const { here, waitingElsewhere } = usersOf(inventory, attachment);
  const volume = ifPresent(attachment.volume);
  const namespace = claimOfAttachment(attachment)?.namespace ?? '';
  const place = objectKey(attachment.nodeName, namespace);
  return latest([
    ...here.map(stoppedAt),
    // An Event may be about a neighbour, so a pod that has long been waiting outranks it.
    earliest(waitingElsewhere.map(scheduledAt)) ?? lastKills(inventory).get(place),
    ifPresent(inventory.namespaces.get(namespace))?.metadata.deletionTimestamp,
    volume && ifPresent(claimOf(inventory, volume))?.metadata.deletionTimestamp,
    volume?.status.phase === 'Released' ? volume.status.lastPhaseTransitionTime : undefined,
  ]);
}
