import { compareText } from '../text/grammar.ts';
import { indexBy } from './index-by.ts';
import { derived, type Inventory } from './inventory.ts';
import { type Event, lastSeen } from './objects/evidence.ts';
import type { KubernetesObject } from './objects/metadata.ts';

const byObjectUid = derived(({ events }: Inventory) =>
  indexBy(events.items, ({ involvedObject }) => involvedObject.uid),
);

/** Oldest first. By UID, because a StatefulSet reuses its pods' names. */
export function eventsAbout(inventory: Inventory, object: KubernetesObject): Event[] {
  return byObjectUid(inventory)(object.metadata.uid).toSorted((a, b) =>
    compareText(lastSeen(a) ?? '', lastSeen(b) ?? ''),
  );
}
