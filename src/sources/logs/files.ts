import { statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf, UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import type { Reading } from '../../rules/logs/reading.ts';
import type { Search } from '../../rules/logs/search.ts';
import { LogScan } from './scan.ts';

const CHUNK_BYTES = 1024 * 1024;
/** No text starts with it. */
const GZIP_FIRST_BYTE = 0x1f;

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Searches a saved log, where `-` is standard input. */
export async function searchFile(search: Search, path: string, host: Host): Promise<Reading> {
  const name = path === '-' ? 'standard input' : path;
  const scan = new LogScan(search, { name }, { latest: search.criteria.now, prefixIsUtc: false });
  try {
    await scan.read(inflated(path === '-' ? host.stdin : chunksOf(path)));
  } catch (error) {
    throw new UserError(`cannot read ${name}: ${messageOf(error)}`);
  }
  const span = scan.span();
  const isLog = span !== undefined || scan.candidates > 0;
  if (!isLog && scan.head.includes('\0')) {
    throw new UserError(
      `cannot read ${name}: it is neither UTF-8 text nor gzip`,
      'Convert UTF-16 with iconv -f UTF-16 -t UTF-8, unpack an archive, or print a binary journal with journalctl --file.',
    );
  }
  const notLog = scan.head.trim() === '' ? 'it is empty' : 'it holds no line that looks like a log';
  const problem = isLog ? scan.problem : notLog;
  return { name, component: null, node: null, read: true, problem, verbosity: null, span };
}

/** Through one buffer: a new one for each chunk would cost more than searching it. */
async function* chunksOf(path: string): AsyncGenerator<Buffer> {
  const file = await open(path);
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  try {
    for (;;) {
      const { bytesRead } = await file.read(buffer, 0, CHUNK_BYTES, null);
      if (bytesRead === 0) return;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/** Goes by content, because standard input has no name. */
async function* inflated(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const iterator = source[Symbol.asyncIterator]();
  const rest = { [Symbol.asyncIterator]: (): AsyncIterator<Buffer> => iterator };
  const first = await iterator.next();
  if (first.done) return;
  if (first.value[0] !== GZIP_FIRST_BYTE) {
    yield first.value;
    yield* rest;
    return;
  }
  // zlib still holds one chunk when it asks for the next.
  async function* copies(): AsyncGenerator<Buffer> {
    yield Buffer.from(first.value);
    for await (const chunk of rest) yield Buffer.from(chunk);
  }
  const compressed = Readable.from(copies(), { objectMode: false });
  yield* pipeline(compressed, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}
