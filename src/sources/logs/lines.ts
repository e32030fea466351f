import { PHRASES } from '../../rules/logs/signals.ts';

const NEWLINE = 0x0a;
const NEEDLES = PHRASES.map((phrase) => Buffer.from(phrase));
export const LONGEST_LINE_BYTES = 1024 * 1024;

export function linesOf(text: string): string[] {
  return text.split(/[\r\n]+/);
}

/**
 * The bytes again, in blocks of whole lines. A chunk may be overwritten once the next is asked for,
 * and so may a block. A line that is too long to hold is given in parts, and `onCut` is told.
 */
export async function* blocksOf(
  chunks: AsyncIterable<Buffer>,
  onCut: () => void,
): AsyncGenerator<Buffer> {
  let unfinished = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const afterFirst = chunk.indexOf(NEWLINE) + 1;
    const afterLast = chunk.lastIndexOf(NEWLINE) + 1;
    if (afterFirst > 0) {
      if (unfinished.length > 0) yield Buffer.concat([unfinished, chunk.subarray(0, afterFirst)]);
      yield chunk.subarray(unfinished.length > 0 ? afterFirst : 0, afterLast);
      unfinished = Buffer.alloc(0);
    }
    unfinished = Buffer.concat([unfinished, chunk.subarray(afterLast)]);
    if (unfinished.length > LONGEST_LINE_BYTES) {
      onCut();
      yield unfinished;
      unfinished = Buffer.alloc(0);
    }
  }
  yield unfinished;
}

/** The lines that hold a known phrase, in order. No other byte is decoded. */
export function linesWithPhrases(block: Buffer): string[] {
  const ends = new Map<number, number>();
  for (const needle of NEEDLES) {
    for (let at = block.indexOf(needle); at >= 0; ) {
      const newline = block.indexOf(NEWLINE, at);
      const end = newline < 0 ? block.length : newline;
      ends.set(block.lastIndexOf(NEWLINE, at) + 1, end);
      at = block.indexOf(needle, end);
    }
  }
  return [...ends]
    .sort(([left], [right]) => left - right)
    .flatMap(([start, end]) => block.toString('utf8', start, end).split('\r'));
}

export function linesMatching(block: Buffer, pattern: RegExp): string[] {
  // Copied, since a slice of a string keeps the whole string in memory.
  return linesOf(block.toString())
    .filter((line) => line !== '' && pattern.test(line))
    .map((line) => Buffer.from(line).toString());
}
