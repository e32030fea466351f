import { KINDS, type Kind } from '../inventory/kinds.ts';
import { type Reference, referenceTo, type Subject } from '../inventory/reference.ts';
import { isRecord, trim } from '../inventory/trim.ts';
import type { Witnessed } from '../plans/witnesses.ts';
import { type ApiClient, ApiTransportError, hasStatus } from '../sources/api/client.ts';
import { collectionPath } from '../sources/cluster/list.ts';

const KIND_OF: Readonly<Record<Witnessed['kind'], Kind<Witnessed>>> = {
  Node: KINDS.nodes,
  PersistentVolume: KINDS.volumes,
  PersistentVolumeClaim: KINDS.claims,
  VolumeAttachment: KINDS.volumeAttachments,
  Lease: KINDS.nodeLeases,
};

const kindOf = ({ kind }: Reference): Kind<Witnessed> => KIND_OF[kind as Witnessed['kind']];

/** One object, as the server holds it at this moment. */
export interface Stored {
  readonly object: Witnessed;
  readonly resourceVersion: string;
  /** With every field. */
  readonly raw: object;
}

export function pathOf(subject: Subject): string {
  const reference = referenceTo(subject);
  const collection = collectionPath(kindOf(reference), 'v1', reference.namespace);
  return `${collection}/${encodeURIComponent(reference.name)}`;
}

/** Undefined only if Kubernetes itself says that there is no such object. */
export async function readObject(client: ApiClient, subject: Subject): Promise<Stored | undefined> {
  const reference = referenceTo(subject);
  const path = pathOf(reference);
  let raw: unknown;
  try {
    raw = await client.json({ path });
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
  const resourceVersion = isRecord(raw) && isRecord(raw.metadata) && raw.metadata.resourceVersion;
  if (!isRecord(raw) || raw.kind !== reference.kind || typeof resourceVersion !== 'string')
    throw new ApiTransportError(`the reply to ${path} is not a ${reference.kind}`);
  return { object: trim(kindOf(reference).shape, raw), resourceVersion, raw };
}
