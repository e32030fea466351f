import { limited, withoutGzip } from '../bytes.ts';
import { LIMITS, tooLarge } from '../input-limits.ts';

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

/** The bytes of a file in a folder or archive. One that is too large is refused unopened. */
export async function* memberBytes(
  size: number,
  open: () => AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  if (size > LIMITS.fileBytes) throw tooLarge('it', LIMITS.fileBytes);
  yield* limited(withoutGzip(open()), LIMITS.fileBytes);
}
