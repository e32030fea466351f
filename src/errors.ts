/** A failure that the user can act on. It prints as one message, with no stack trace. */
export class UserError extends Error {
  override readonly name: string = 'UserError';
  /** What to do about it, as a sentence. */
  readonly remedy: string | undefined;

  constructor(cause: string, remedy?: string) {
    super(cause);
    this.remedy = remedy;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
