import type { Inventory } from '../inventory/inventory.ts';
import { compareReferences, type Reference } from '../inventory/reference.ts';
import { type Blocker, blockerReference, describeBlocker } from '../rules/blockers.ts';
import { type AttachmentRow, attachmentRow } from './attachments.ts';

export interface BlockerRow extends AttachmentRow {
  readonly object: Reference;
  /** What to call it in a sentence. */
  readonly label: string;
  readonly cause: string;
}

export function blockerRows(inventory: Inventory, blockers: readonly Blocker[]): BlockerRow[] {
  return blockers
    .map((blocker) => ({
      object: blockerReference(blocker),
      label: describeBlocker(blocker),
      cause: blocker.cause,
      ...attachmentRow(inventory, blocker.attachment),
    }))
    .sort((left, right) => compareReferences(left.object, right.object));
}
