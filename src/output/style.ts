import type { ChalkInstance } from 'chalk';

export interface Style {
  /** The terminal's width. Undefined for a pipe or a file, where a row must stay on one line. */
  readonly columns: number | undefined;
  readonly chalk: ChalkInstance;
}

const TONES = {
  bad: 'red',
  caution: 'yellow',
  good: 'green',
  strong: 'bold',
  faint: 'dim',
  command: 'cyan',
} as const;

/** Colour only ever repeats what the words say. */
export type Tone = keyof typeof TONES;

export function paint(style: Style, tone: Tone | undefined, text: string): string {
  return tone ? style.chalk[TONES[tone]](text) : text;
}
