import { groupBy } from '../inventory/index-by.ts';
import type { BlockerRow } from '../reports/blockers.ts';
import { listed } from '../text/grammar.ts';
import { paragraph } from './prose.ts';
import type { Style } from './style.ts';

/** Names every volume. Those with the same cause, such as all on a dead node, share a bullet. */
export function blockerLines(style: Style, rows: readonly BlockerRow[]): string[] {
  return [...groupBy(rows, ({ cause }) => cause)].flatMap(([cause, group]) => {
    const labels = group.map(({ label }) => label);
    return paragraph(style, `${listed(labels, labels.length)}: ${cause}`, { lead: '  * ' });
  });
}
