import { pipeline, Readable } from 'node:stream';
import { messageOf, UserError } from '../../errors.ts';
import { limited } from '../bytes.ts';
import { LIMITS } from '../input-limits.ts';
import { type DumpFile, memberBytes } from './dump-file.ts';

export const TAR_HEADER_BYTES = 512;
const TAR_MAGIC = Buffer.from('ustar');
const TAR_MAGIC_AT = 257;
const TAR_END = Buffer.alloc(2 * TAR_HEADER_BYTES);

export function isArchive(head: Buffer): boolean {
  return head.subarray(TAR_MAGIC_AT, TAR_MAGIC_AT + TAR_MAGIC.length).equals(TAR_MAGIC);
}

export async function* filesInArchive(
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
      const open = (): AsyncIterable<Buffer> => memberBytes(size, () => bytes);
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
