import protobuf, { type Reader } from 'protobufjs/minimal.js';
import { derived } from '../../inventory/inventory.ts';
import {
  JSON_ONLY,
  type MapShape,
  type MessageShape,
  NO_ENTRIES,
  NO_ITEMS,
  type Shape,
} from '../../inventory/shape.ts';
import { formatTime, SECOND } from '../../text/duration.ts';

type Draft = Record<string, unknown>;
/** Reads one field's value into the message that is being built. */
type FieldReader = (reader: Reader, draft: Draft) => void;
/** By field number. A field with no reader is skipped without being decoded. */
type FieldReaders = (FieldReader | undefined)[];

/** Decodes the length-prefixed message at the reader's position into the shape's fields only. */
export function decoderOf<T>(shape: Shape<T> & MessageShape): (reader: Reader) => T {
  return compileMessage(shape) as (reader: Reader) => T;
}

export function readerOf(bytes: Buffer): Reader {
  return protobuf.Reader.create(bytes);
}

const compileMessage = derived((shape: MessageShape): ((reader: Reader) => unknown) => {
  const readers: FieldReaders = [];
  const inlined = new Map<number, FieldReaders>();
  for (const [key, [number, field]] of Object.entries(shape.fields)) {
    if (number === JSON_ONLY) continue;
    if (typeof number === 'number') {
      readers[number] = compileField(key, field);
      continue;
    }
    const [outer, inner] = number;
    const innerReaders = inlined.get(outer) ?? [];
    innerReaders[inner] = compileField(key, field);
    inlined.set(outer, innerReaders);
    readers[outer] = (reader: Reader, draft: Draft): void =>
      readFields(reader, innerReaders, draft);
  }
  const { blank, redact } = shape;
  return (reader: Reader): unknown => {
    const draft = { ...blank };
    readFields(reader, readers, draft);
    return redact ? redact(draft as never) : draft;
  };
});

function readFields(reader: Reader, readers: FieldReaders, draft: Draft): void {
  const end = reader.uint32() + reader.pos;
  while (reader.pos < end) {
    const tag = reader.uint32();
    const read = readers[tag >>> 3];
    if (read) read(reader, draft);
    else reader.skipType(tag & 7);
  }
  if (reader.pos !== end) throw new RangeError('a field runs past the end of its message');
}

function compileField(key: string, shape: Shape): FieldReader {
  if (shape.type === 'map') return compileMapEntry(key, shape);
  if (shape.type === 'list') {
    const readItem = compileValue(shape.item);
    return (reader: Reader, draft: Draft): void => {
      const item = readItem(reader);
      if (!shape.keep(item as never)) return;
      if (draft[key] === NO_ITEMS) draft[key] = [item];
      else (draft[key] as unknown[]).push(item);
    };
  }
  const readValue = compileValue(shape);
  return (reader: Reader, draft: Draft): void => {
    const value = readValue(reader);
    if (value !== undefined) draft[key] = value;
  };
}

function compileValue(shape: Shape): (reader: Reader) => unknown {
  switch (shape.type) {
    case 'text':
    case 'name':
      return readText;
    case 'flag':
    case 'boolean':
      return (reader: Reader): boolean => reader.bool();
    case 'integer':
      return (reader: Reader): number => protobuf.util.LongBits.from(reader.int64()).toNumber();
    case 'time':
      return readTime;
    case 'message':
      return compileMessage(shape);
    default:
      throw new TypeError(`protobuf has no ${shape.type} inside a list`);
  }
}

function readText(reader: Reader): string {
  return reader.string();
}

/** Field 1 of a small message, such as a time's seconds or a quantity's text. */
function readFirstField<T>(reader: Reader, read: (reader: Reader) => T): T | undefined {
  const end = reader.uint32() + reader.pos;
  const value = reader.pos < end && reader.uint32() >>> 3 === 1 ? read(reader) : undefined;
  reader.pos = end;
  return value;
}

function readTime(reader: Reader): string | undefined {
  const seconds = readFirstField(reader, (inner) => inner.uint32());
  return seconds === undefined ? undefined : formatTime(seconds * SECOND);
}

function compileMapEntry(key: string, { keep, quantities }: MapShape): FieldReader {
  const readValue = quantities
    ? (reader: Reader): string => readFirstField(reader, readText) ?? ''
    : readText;
  return (reader: Reader, draft: Draft): void => {
    const end = reader.uint32() + reader.pos;
    // Kubernetes always writes an entry's key and then its value.
    const name = reader.skip(1).string();
    if (keep(name)) {
      if (draft[key] === NO_ENTRIES) draft[key] = {};
      (draft[key] as Draft)[name] = readValue(reader.skip(1));
    }
    reader.pos = end;
  };
}
