import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { realpath, rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { UserError } from '../../errors.ts';
import { causeOf } from '../file-errors.ts';

/** Writes the file whole or not at all, for its owner only. A name that ends in `.gz` is gzipped. */
export async function writeWhole(
  path: string,
  pieces: Iterable<string>,
  signal?: AbortSignal,
): Promise<void> {
  // Renaming over a link or a device would replace it instead of writing to it.
  const target = await realpath(path).catch(() => path);
  const existing = await stat(target).catch(() => undefined);
  if (existing && !existing.isFile())
    throw new UserError(`cannot write ${path}: it is not a regular file`);

  const partial = `${target}.${randomUUID().slice(0, 8)}.partial`;
  try {
    const file = createWriteStream(partial, { flags: 'wx', mode: 0o600, flush: true });
    // An abort before this would remove the file before it is made.
    await once(file, 'ready');
    await (path.endsWith('.gz')
      ? pipeline(pieces, createGzip({ level: 3 }), file, { signal })
      : pipeline(pieces, file, { signal }));
    await rename(partial, target);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw new UserError(`cannot write ${path}: ${causeOf(error)}`);
  }
}
