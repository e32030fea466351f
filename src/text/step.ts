/** Something for the user to do next. Its command, if any, is safe to paste. */
export interface Step {
  readonly description: string;
  readonly command?: string;
}
