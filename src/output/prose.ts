import { printable } from '../text/printable.ts';
import type { Step } from '../text/step.ts';
import { paint, type Style, type Tone } from './style.ts';

const PIPED_WIDTH = 80;
const WIDEST = 100;
const NARROWEST = 20;

interface Layout {
  /** What the first line starts with. Later lines are indented to match. */
  readonly lead?: string;
  readonly tone?: Tone;
}

/** Wrapped and made safe for a terminal. A word is never split, so names can be copied. */
export function paragraph(style: Style, text: string, { lead = '', tone }: Layout = {}): string[] {
  const width = Math.max(NARROWEST, Math.min(style.columns ?? PIPED_WIDTH, WIDEST) - lead.length);
  const lines =
    printable(text).match(new RegExp(`\\S(?:.{0,${width - 2}}\\S)?(?= |$)|\\S+`, 'g')) ?? [];
  return lines.map(
    (line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + paint(style, tone, line),
  );
}

/** Never wrapped, so that it can be pasted. */
function commandLine(style: Style, command: string, indent: string): string {
  return indent + paint(style, 'command', printable(command));
}

export function stepLines(style: Style, steps: readonly Step[], indent = '  '): string[] {
  return steps.flatMap(({ description, command }, index) => {
    const lead = `${indent}${steps.length > 1 ? `${index + 1}.` : '-'} `;
    const lines = paragraph(style, description, { lead });
    return command ? [...lines, commandLine(style, command, ' '.repeat(lead.length + 2))] : lines;
  });
}

/** Blocks of lines with a blank line between them. */
export function spaced(blocks: readonly (readonly string[])[]): string[] {
  return blocks
    .filter((block) => block.length > 0)
    .flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}

/** The blocks of the first few items, then a line that counts the rest. */
export function bounded<T>(
  style: Style,
  items: readonly T[],
  block: (item: T) => string[],
  most = 10,
): string[][] {
  const blocks = items.slice(0, most).map(block);
  const rest = items.length - most;
  return rest > 0
    ? [...blocks, paragraph(style, `${rest} more like these. -o json has them all.`)]
    : blocks;
}
