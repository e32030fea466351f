import type { BlockerRow } from '../reports/blockers.ts';
import { agree, count, listed, sentences } from '../text/grammar.ts';
import type { Step } from '../text/step.ts';
import { blockerLines } from './blockers.ts';
import { paragraph, stepLines } from './prose.ts';
import type { Style } from './style.ts';

export function detachedLines(
  style: Style,
  node: string,
  staying: readonly BlockerRow[],
): string[] {
  const labels = staying.map(({ label }) => label);
  const text = sentences(
    `node/${node} has no volume left to detach.`,
    labels.length > 0 &&
      `${listed(labels, labels.length)} ${agree(labels, 'stays', 'stay')} attached for pods that a drain leaves.`,
  );
  return paragraph(style, text);
}

export function timedOutLines(
  style: Style,
  node: string,
  remaining: readonly BlockerRow[],
  steps: readonly Step[],
): string[] {
  const headline = `Timed out: ${count(remaining.length, 'volume')} ${agree(remaining, 'has', 'have')} not detached from node/${node}.`;
  return [
    ...paragraph(style, headline, { tone: 'strong' }),
    ...blockerLines(style, remaining),
    ...stepLines(style, steps),
  ];
}
