import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { getSystemErrorMap } from 'node:util';
import { createGunzip } from 'node:zlib';
import { messageOf, UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import { LIMITS, MIB, tooLarge } from '../input-limits.ts';
import { peek } from './peek.ts';

export interface DumpFile {
  /** What to call it in a message. */
  readonly label: string;
  /** With forward slashes. Absolute on disk, so that a part of a dump keeps its layout. */
  readonly path: string;
  /** Its path within the folder or archive. Undefined for a file that the user named. */
  readonly member: string | undefined;
  readonly modified: number;
  /** Its bytes, without gzip. Call it once, before the next file is asked for. */
  open(): AsyncIterable<Buffer>;
}

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
const TAR_MAGIC = Buffer.from('ustar');
const TAR_MAGIC_AT = 257;

export function cannotRead(label: string, error: unknown): UserError {
  const { code, errno = 0 } = error as NodeJS.ErrnoException;
  const cause = code?.startsWith('Z_')
    ? `the gzip data is damaged or cut short: ${messageOf(error)}`
    : (getSystemErrorMap().get(errno)?.[1] ?? messageOf(error));
  return new UnreadableFile(
    `cannot read ${label}: ${cause}`,
    error instanceof UserError ? error.remedy : undefined,
  );
}

class UnreadableFile extends UserError {}

/** Every file that a `--from` path holds. Nothing is unpacked to disk. */
export async function* filesAt(path: string, host: Host): AsyncGenerator<DumpFile> {
  const label = path === '-' ? 'standard input' : path;
  try {
    if (path === '-') {
      if (host.stdin.isTTY) throw new UserError('it is a terminal', 'Pipe a dump into it.');
      yield* filesInStream(host.stdin, { label, path: '', modified: Date.now() });
      return;
    }
    const stats = await stat(path);
    if (stats.isDirectory()) {
      yield* filesInFolder(path, '');
      return;
    }
    if (stats.size > LIMITS.archiveBytes) throw tooLarge('it', LIMITS.archiveBytes);
    const modified = stats.isFile() ? stats.mtimeMs : Date.now();
    const file = { label, path: portable(path), modified };
    yield* filesInStream(createReadStream(path, { highWaterMark: MIB }), file, stats.size);
  } catch (error) {
    throw error instanceof UnreadableFile ? error : cannotRead(label, error);
  }
}

function portable(path: string): string {
  return resolve(path).replaceAll(sep, '/');
}

async function* filesInFolder(root: string, folder: string): AsyncGenerator<DumpFile> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch((error) => {
    throw cannotRead(join(root, folder), error);
  });
  for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
    if (entry.name.startsWith('.')) continue;
    const member = folder === '' ? entry.name : `${folder}/${entry.name}`;
    // A link to a folder is not followed: it could lead in a circle.
    if (entry.isDirectory()) {
      yield* filesInFolder(root, member);
      continue;
    }
    const label = join(root, member);
    const stats = await stat(label).catch(() => undefined);
    if (stats && !stats.isFile()) continue;
    let stream: Readable | undefined;
    // A link that leads nowhere fails when it is opened, if it is needed at all.
    async function* open(): AsyncGenerator<Buffer> {
      if ((stats?.size ?? 0) > LIMITS.fileBytes) throw tooLarge('it', LIMITS.fileBytes);
      stream = createReadStream(label);
      yield* decompressed(stream, LIMITS.fileBytes);
    }
    try {
      yield { label, path: portable(label), member, modified: stats?.mtimeMs ?? 0, open };
    } finally {
      stream?.destroy();
    }
  }
}

async function* filesInStream(
  stream: Readable,
  file: Omit<DumpFile, 'member' | 'open'>,
  size = 0,
): AsyncGenerator<DumpFile> {
  try {
    const content = await peek(decompressed(stream, LIMITS.archiveBytes), 512);
    if (content.head.subarray(TAR_MAGIC_AT, TAR_MAGIC_AT + TAR_MAGIC.length).equals(TAR_MAGIC)) {
      yield* filesInArchive(content.from(0), file.label);
      return;
    }
    if (size > LIMITS.fileBytes) throw tooLarge('it', LIMITS.fileBytes);
    const open = (): AsyncIterable<Buffer> => limited(content.from(0), LIMITS.fileBytes);
    yield { ...file, member: undefined, open };
  } finally {
    stream.destroy();
  }
}

const TAR_END = Buffer.alloc(1024);

async function* filesInArchive(
  chunks: AsyncIterable<Buffer>,
  archive: string,
): AsyncGenerator<DumpFile> {
  const { default: tar } = await import('tar-stream');
  // A tar file that is cut between two members reads as a smaller one, but for its closing zeros.
  let tail: Buffer = Buffer.alloc(0);
  async function* watched(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      tail = Buffer.concat([tail, chunk.subarray(-TAR_END.length)]).subarray(-TAR_END.length);
      yield chunk;
    }
  }
  const entries = tar.extract();
  // A failure reaches the loop below, which reads the pipeline's end.
  pipeline(Readable.from(watched()), entries, () => undefined);
  let last = 'its start';
  try {
    for await (const entry of entries) {
      const { name, type, size = 0, mtime } = entry.header;
      const member = name.replace(/^\.?\//, '');
      // One iterator serves the reader and then skips what it left, which reaches the next member.
      const bytes = limited(entry as AsyncIterable<Buffer>, LIMITS.archiveBytes);
      async function* open(): AsyncGenerator<Buffer> {
        if (size > LIMITS.fileBytes) throw tooLarge('it', LIMITS.fileBytes);
        yield* decompressed(bytes, LIMITS.fileBytes);
      }
      if (type === 'file' && !/(^|\/)\.[^./]/.test(member)) {
        const label = `${member} in ${archive}`;
        yield { label, path: `/${member}`, member, modified: mtime?.getTime() ?? 0, open };
      }
      while (!(await bytes.next()).done);
      last = member;
    }
    if (!tail.equals(TAR_END)) throw new Error('it has no end marker');
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new Error(`the archive is damaged or cut short after ${last}: ${messageOf(error)}`);
  }
}

async function* decompressed(chunks: AsyncIterable<Buffer>, limit: number): AsyncGenerator<Buffer> {
  const content = await peek(chunks, GZIP_MAGIC.length);
  const bytes = content.from(0);
  const isGzip = content.head.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC);
  yield* limited(
    isGzip
      ? pipeline(Readable.from(bytes), createGunzip({ chunkSize: MIB / 4 }), () => undefined)
      : bytes,
    limit,
  );
}

async function* limited(chunks: AsyncIterable<Buffer>, limit: number): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw tooLarge('it', limit);
    yield chunk;
  }
}
