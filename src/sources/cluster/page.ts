import { messageOf, UserError } from '../../errors.ts';
import { isOfInterest, type Kind } from '../../inventory/kinds.ts';
import type { KubernetesObject } from '../../inventory/objects/metadata.ts';
import { message, type Of, text } from '../../inventory/shape.ts';
import { isRecord, trim } from '../../inventory/trim.ts';
import { type ApiResponse, ApiTransportError } from '../api/client.ts';
import { splitJson } from '../split-json.ts';
import { decoderOf, readerOf } from './protobuf.ts';

const PROTOBUF = 'application/vnd.kubernetes.protobuf';
export const ACCEPT_LIST = `${PROTOBUF}, application/json`;

const listMetadata = message({ resourceVersion: [2, text], continue: [3, text] });

export interface Page<T> extends Of<typeof listMetadata> {
  readonly items: T[];
}

/** One page of a list, in either wire format, trimmed. Anything but a whole page is an error. */
export async function readPage<T extends KubernetesObject>(
  kind: Kind<T>,
  response: ApiResponse,
): Promise<Page<T>> {
  const read = response.headers['content-type']?.startsWith(PROTOBUF) ? readProtobuf : readJson;
  try {
    return await read(kind, response.body);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new ApiTransportError(
      `the list of ${kind.plural} arrived damaged: ${messageOf(error)}`,
      'Check any proxy between here and the API server, then try again.',
    );
  }
}

async function readJson<T extends KubernetesObject>(
  kind: Kind<T>,
  body: AsyncIterable<Buffer>,
): Promise<Page<T>> {
  const items: T[] = [];
  const documents: unknown[] = [];
  const take = (value: unknown): void => {
    const item = trim(kind.shape, value);
    if (isOfInterest(kind, item)) items.push(item);
  };
  await splitJson(body, {
    item: take,
    document: (value: unknown): number => documents.push(value),
  });
  const [list, another] = documents;
  if (another || !isRecord(list) || !(Array.isArray(list.items) || list.items === null))
    throw new Error('it is not a list');
  list.items?.forEach(take);
  return { ...trim(listMetadata, list.metadata), items };
}

const MAGIC = Buffer.from('k8s\0');
/** A one-byte tag and a length of up to five bytes. */
const LONGEST_FIELD_HEADER = 6;
const STRADDLE_BYTES = 32 * 1024;
const ENVELOPE_PAYLOAD = 2;
const LIST_METADATA = 1;
const LIST_ITEM = 2;

/** Decodes each object as its last byte arrives, so a list is never held whole. */
async function readProtobuf<T extends KubernetesObject>(
  kind: Kind<T>,
  body: AsyncIterable<Buffer>,
): Promise<Page<T>> {
  const decodeItem = decoderOf(kind.shape);
  const items: T[] = [];
  let metadata: Of<typeof listMetadata> | undefined;
  let pending: Buffer = Buffer.alloc(0);
  let sawMagic = false;
  /** Bytes of the envelope's payload, the list itself, that are still to come. */
  let listBytesLeft = 0;

  const decodeWholeFields = (ended: boolean): void => {
    const reader = readerOf(pending);
    if (!sawMagic) {
      if (pending.length < MAGIC.length) return;
      if (!MAGIC.equals(pending.subarray(0, MAGIC.length))) throw new Error('it is not protobuf');
      reader.skip(MAGIC.length);
      sawMagic = true;
    }
    while (reader.len - reader.pos >= (ended ? 1 : LONGEST_FIELD_HEADER)) {
      const start = reader.pos;
      const field = reader.uint32() >>> 3;
      const lengthAt = reader.pos;
      const length = reader.uint32();
      if (listBytesLeft === 0 && field === ENVELOPE_PAYLOAD) {
        listBytesLeft = length;
        continue;
      }
      const end = reader.pos + length;
      if (end > reader.len) {
        reader.pos = start;
        break;
      }
      if (listBytesLeft > 0) {
        listBytesLeft -= end - start;
        reader.pos = lengthAt;
        if (field === LIST_METADATA) metadata = decoderOf(listMetadata)(reader);
        const item = field === LIST_ITEM ? decodeItem(reader) : undefined;
        if (item && isOfInterest(kind, item)) items.push(item);
      }
      reader.pos = end;
    }
    pending = pending.subarray(reader.pos);
  };

  for await (const chunk of body) {
    // Only the object that straddles two chunks is copied, unless it is a large one.
    const head = chunk.subarray(0, STRADDLE_BYTES);
    pending = Buffer.concat([pending, head]);
    decodeWholeFields(false);
    pending =
      pending.length <= head.length
        ? chunk.subarray(head.length - pending.length)
        : Buffer.concat([pending, chunk.subarray(head.length)]);
    decodeWholeFields(false);
  }
  decodeWholeFields(true);
  if (!metadata || listBytesLeft !== 0 || pending.length > 0) throw new Error('it ends early');
  return { ...metadata, items };
}
