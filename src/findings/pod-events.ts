import { eventsAbout } from '../inventory/events.ts';
import { ageOf, type Inventory } from '../inventory/inventory.ts';
import { type Event, lastSeen } from '../inventory/objects/evidence.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import { isWaiting } from '../rules/pods.ts';
import { MINUTE } from '../text/duration.ts';
import { earliest } from './finding.ts';

/** The kubelet repeats a failed mount about every two minutes, but throttles its Events. */
const STILL_FAILING_WITHIN = 10 * MINUTE;

interface Complaint {
  readonly message: string;
  readonly since: string | undefined;
}

/** What the kubelet keeps reporting about these pods, if any still waits and it has not stopped. */
export function continuingComplaint(
  inventory: Inventory,
  pods: readonly Pod[],
  matches: (message: string) => boolean,
): Complaint | undefined {
  const failures = pods
    .filter(isWaiting)
    .flatMap((pod) => eventsAbout(inventory, pod))
    .filter(({ message }) => matches(message));
  const isCurrent = (event: Event): boolean =>
    ageOf(inventory, lastSeen(event)) < STILL_FAILING_WITHIN;
  const current = failures.findLast(isCurrent);
  const since = earliest(failures.map((event) => event.firstTimestamp ?? event.eventTime));
  return current && { message: current.message, since };
}
