// Streams of bytes. A source may write its next chunk over its last, so what is held is copied.
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { MIB, tooLarge } from './input-limits.ts';

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);

interface Peeked {
  /** At least the bytes asked for, unless the stream is shorter. */
  readonly head: Buffer;
  /** The whole stream, head included, from byte `start`. */
  from(start: number): AsyncIterable<Buffer>;
}

/** Looks at the start of a stream that cannot be rewound. It never closes the stream. */
export async function peek(chunks: AsyncIterable<Buffer>, bytes: number): Promise<Peeked> {
  const iterator = chunks[Symbol.asyncIterator]();
  const taken: Buffer[] = [];
  for (let size = 0; size < bytes; ) {
    const next = await iterator.next();
    if (next.done) break;
    taken.push(Buffer.from(next.value));
    size += next.value.length;
  }
  const head = Buffer.concat(taken);
  return {
    head,
    async *from(start: number): AsyncGenerator<Buffer> {
      yield head.subarray(start);
      for (let next = await iterator.next(); !next.done; next = await iterator.next())
        yield next.value;
    },
  };
}

/** Goes by content, because standard input has no name. */
export async function* withoutGzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const content = await peek(chunks, GZIP_MAGIC.length);
  async function* copies(): AsyncGenerator<Buffer> {
    for await (const chunk of content.from(0)) yield Buffer.from(chunk);
  }
  yield* content.head.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC)
    ? pipeline(
        Readable.from(copies(), { objectMode: false }),
        createGunzip({ chunkSize: MIB }),
        () => {},
      )
    : content.from(0);
}

export async function* limited(
  chunks: AsyncIterable<Buffer>,
  limit: number,
): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw tooLarge('it', limit);
    yield chunk;
  }
}
