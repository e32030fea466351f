import { getSystemErrorMap } from 'node:util';
import { messageOf, UserError } from '../errors.ts';

/** What to call a path in a message. */
export function labelOf(path: string): string {
  return path === '-' ? 'standard input' : path;
}

/** Why reading or writing failed, without the code, system call and path of Node's own message. */
export function causeOf(error: unknown): string {
  const { code, errno = 0 } = error as NodeJS.ErrnoException;
  return code?.startsWith('Z_')
    ? `the gzip data is damaged or cut short: ${messageOf(error)}`
    : (getSystemErrorMap().get(errno)?.[1] ?? messageOf(error));
}

class UnreadableFile extends UserError {}

/** Keeps an error that already names a file, such as one inside the folder that was asked for. */
export function cannotRead(label: string, error: unknown): UserError {
  if (error instanceof UnreadableFile) return error;
  const remedy = error instanceof UserError ? error.remedy : undefined;
  return new UnreadableFile(`cannot read ${label}: ${causeOf(error)}`, remedy);
}
