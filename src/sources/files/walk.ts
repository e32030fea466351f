import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import type { Readable } from 'node:stream';
import { UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import { compareText } from '../../text/grammar.ts';
import { limited, peek, withoutGzip } from '../bytes.ts';
import { cannotRead, labelOf } from '../file-errors.ts';
import { LIMITS, MIB, tooLarge } from '../input-limits.ts';
import { filesInArchive, isArchive, TAR_HEADER_BYTES } from './archive.ts';
import { type DumpFile, memberBytes } from './dump-file.ts';

/** Every file that a `--from` path holds. Nothing is unpacked to disk. */
export async function* filesAt(path: string, host: Host): AsyncGenerator<DumpFile> {
  const label = labelOf(path);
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
    throw cannotRead(label, error);
  }
}

function portable(path: string): string {
  return resolve(path).replaceAll(sep, '/');
}

async function* filesInFolder(root: string, folder: string): AsyncGenerator<DumpFile> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch((error) => {
    throw cannotRead(join(root, folder), error);
  });
  for (const entry of entries.sort((left, right) => compareText(left.name, right.name))) {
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
    const open = (): AsyncIterable<Buffer> =>
      memberBytes(stats?.size ?? 0, () => {
        stream = createReadStream(label);
        return stream;
      });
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
    const content = await peek(limited(withoutGzip(stream), LIMITS.archiveBytes), TAR_HEADER_BYTES);
    if (isArchive(content.head)) {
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
