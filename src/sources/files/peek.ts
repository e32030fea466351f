export interface Peeked {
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
    taken.push(next.value);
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
