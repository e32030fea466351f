import type { Attachment } from '../inventory/attachments.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { NODE_ID_ANNOTATION } from '../inventory/objects/storage.ts';
import { registeredDriver } from './nodes.ts';

/** The ID of the machine that the disk was attached to, if another now has the node's name. */
export function replacedNodeId(
  inventory: Inventory,
  { object, nodeName, driver }: Attachment,
): string | undefined {
  const attachedTo = object?.metadata.annotations[NODE_ID_ANNOTATION];
  const current = attachedTo && registeredDriver(inventory, nodeName, driver)?.nodeID;
  return current && current !== attachedTo ? attachedTo : undefined;
}
