import {
  type Attachment,
  areUsersSeen,
  attachmentsOf,
  claimOfAttachment,
  volumeOfAttachment,
} from '../inventory/attachments.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { needAll, type Question } from '../inventory/needs.ts';
import { type Reference, referencesTo } from '../inventory/reference.ts';
import {
  currentError,
  isAttached,
  isDetaching,
  isLeftoverEntry,
  usersOf,
} from '../rules/attaching.ts';
import { controllerPolicyNeeds } from '../rules/controller-policy.ts';
import { detachOutlook, type Outlook } from '../rules/detach.ts';
import { compareText } from '../text/grammar.ts';
import { type Filter, isShown } from './filter.ts';

export function attachmentsQuestion(node: string | undefined): Question {
  return () => [
    { kind: 'pods', scopes: node === undefined ? undefined : [{ node }] },
    ...needAll('volumeAttachments', 'nodes', 'volumes', 'claims'),
    ...controllerPolicyNeeds(),
  ];
}

export interface AttachmentRow {
  /** Null when only the Node's status records it, as for an in-tree volume. */
  readonly name: string | null;
  readonly node: string;
  readonly driver: string;
  readonly handle: string | null;
  readonly attached: boolean;
  readonly state:
    | 'Attached'
    | 'Attaching'
    | 'AttachFailed'
    | 'Detaching'
    | 'DetachFailed'
    | 'Leftover';
  readonly error: string | null;
  /** Whether the kubelet reports it in use. */
  readonly inUse: boolean | null;
  readonly volume: Reference | null;
  readonly claim: Reference | null;
  /** The pods on that node that keep it attached. */
  readonly pods: readonly Reference[] | null;
  readonly detaches: Outlook;
  readonly created: string | null;
}

function stateOf(inventory: Inventory, attachment: Attachment): AttachmentRow['state'] {
  const error = currentError(attachment);
  if (error) return error.operation === 'attach' ? 'AttachFailed' : 'DetachFailed';
  if (isDetaching(attachment)) return 'Detaching';
  if (isLeftoverEntry(inventory, attachment)) return 'Leftover';
  return isAttached(attachment) ? 'Attached' : 'Attaching';
}

export function attachmentRow(inventory: Inventory, attachment: Attachment): AttachmentRow {
  const { object, nodeName, node, driver, disk, inUse } = attachment;
  const { holding } = usersOf(inventory, attachment);
  const state = stateOf(inventory, attachment);
  return {
    name: object?.metadata.name ?? null,
    node: nodeName,
    driver,
    handle: disk?.handle ?? null,
    attached: isAttached(attachment) && state !== 'Leftover',
    state,
    error: currentError(attachment)?.message ?? null,
    inUse: typeof node === 'string' || (!disk && attachment.volume === 'not-seen') ? null : inUse,
    volume: volumeOfAttachment(attachment) ?? null,
    claim: claimOfAttachment(attachment) ?? null,
    pods: holding.length > 0 || areUsersSeen(inventory, attachment) ? referencesTo(holding) : null,
    detaches: detachOutlook(inventory, attachment),
    created: object?.metadata.creationTimestamp ?? null,
  };
}

/** By node, then by what people call the volume. */
export function attachmentRows(
  inventory: Inventory,
  filter: Filter,
  node: string | undefined,
): AttachmentRow[] {
  const { all, onNode } = attachmentsOf(inventory);
  const subjects = ({ name, node, volume, claim, pods }: AttachmentRow): Reference[] => [
    { kind: 'Node', name: node },
    ...[name ? { kind: 'VolumeAttachment', name } : null, volume, claim, ...(pods ?? [])].flatMap(
      (each) => each ?? [],
    ),
  ];
  const isNarrowed = filter.namespace !== undefined || filter.selector !== undefined;
  return (node === undefined ? all : onNode(node))
    .map((attachment) => attachmentRow(inventory, attachment))
    .filter((row) => !isNarrowed || isShown(inventory, filter, subjects(row)))
    .sort(
      (a, b) =>
        compareText(a.node, b.node) ||
        compareText(a.claim?.namespace ?? '', b.claim?.namespace ?? '') ||
        compareText(a.claim?.name ?? '', b.claim?.name ?? ''),
    );
}
