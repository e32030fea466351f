export const EXIT = {
  ok: 0,
  error: 1,
  /** A fault was found, or a wait ran out. */
  fault: 2,
  refused: 3,
  /** No fault was found, but something needed could not be read. */
  unchecked: 4,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];
