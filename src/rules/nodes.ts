import { ifPresent, isPresent } from '../inventory/collection.ts';
import { ageOf, type Inventory, isAtLeast } from '../inventory/inventory.ts';
import type { Lease } from '../inventory/objects/evidence.ts';
import { hasAnnotation } from '../inventory/objects/metadata.ts';
import {
  MANAGED_ANNOTATION,
  type Node,
  type RegisteredDriver,
  type Taint,
} from '../inventory/objects/node.ts';
import { SECOND } from '../text/duration.ts';

export const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** The controller looks only for the key, so `"false"` means managed too. */
export function isControllerManaged(node: Node): boolean {
  return hasAnnotation(node, MANAGED_ANNOTATION);
}

export function readyStatus(node: Node): string | undefined {
  return node.status.conditions[0]?.status;
}

/** What the controller calls healthy. Cordons, taints and pressure play no part. */
export function isReady(node: Node): boolean {
  return readyStatus(node) === 'True';
}

/** Since when it has been as Ready, or as not Ready, as it is now. */
export function readinessSince(node: Node): string | undefined {
  return node.status.conditions[0]?.lastTransitionTime ?? node.metadata.creationTimestamp;
}

/** The controller ignores this taint's value and effect. */
export function outOfServiceTaints(node: Node): Taint[] {
  return node.spec.taints.filter(({ key }) => key === OUT_OF_SERVICE);
}

export function honoursOutOfService(inventory: Inventory): boolean {
  return isAtLeast(inventory, 26);
}

export function isOutOfService(inventory: Inventory, node: Node): boolean {
  return honoursOutOfService(inventory) && outOfServiceTaints(node).length > 0;
}

export function isLeaseFresh(inventory: Inventory, { spec }: Lease): boolean {
  return ageOf(inventory, spec.renewTime) <= (spec.leaseDurationSeconds ?? 40) * SECOND;
}

/** Ready, or its kubelet still renews its Lease. Undefined if that Lease could not be read. */
export function isAlive(inventory: Inventory, node: Node): boolean | undefined {
  if (isReady(node)) return true;
  const lease = inventory.nodeLeases.get(node.metadata.name, 'kube-node-lease');
  return lease === 'not-seen' ? undefined : isPresent(lease) && isLeaseFresh(inventory, lease);
}

export function registeredDriver(
  inventory: Inventory,
  nodeName: string,
  driver: string,
): RegisteredDriver | undefined {
  return ifPresent(inventory.csiNodes.get(nodeName))?.spec.drivers.find(
    ({ name }) => name === driver,
  );
}
