import type { Inventory } from '../inventory/inventory.ts';
import { needAll, type Question } from '../inventory/needs.ts';
import type { Node } from '../inventory/objects/node.ts';
import { type Limit, slotsOfNode, storageClassNeeds } from '../rules/slots.ts';
import { compareText } from '../text/grammar.ts';

export function limitsQuestion(nodeNames: readonly string[]): Question {
  return (known: Inventory) => [
    {
      kind: 'pods',
      scopes: nodeNames.length > 0 ? nodeNames.map((node) => ({ node })) : undefined,
    },
    ...needAll('nodes', 'csiNodes', 'claims', 'volumes', 'volumeAttachments'),
    ...storageClassNeeds(known),
  ];
}

/** Null is unknown, except that `limit` and `free` are also null when `unlimited` is true. */
export interface LimitRow {
  readonly node: string;
  readonly driver: string;
  readonly limit: number | null;
  readonly unlimited: boolean | null;
  readonly limitSource: Limit['source'] | null;
  readonly attached: number;
  /** As this version's scheduler counts. */
  readonly counted: number | null;
  /** How many of `counted` are attachments that no pod on the node uses. */
  readonly leftover: number | null;
  /** An upper bound: disks attached outside Kubernetes are invisible. */
  readonly free: number | null;
}

/** The share of the limit that is taken. A limit of 0 is full. */
export function fullness({ limit, counted }: LimitRow): number | undefined {
  if (limit === null || counted === null) return undefined;
  return limit === 0 ? 1 + counted : counted / limit;
}

/** Fullest first. */
export function limitRows(inventory: Inventory, nodes: readonly Node[]): LimitRow[] {
  const rows = nodes.flatMap((node) =>
    slotsOfNode(inventory, node).map(({ driver, limit, attached, counted, leftover }): LimitRow => {
      const finite = limit && Number.isFinite(limit.count) ? limit.count : null;
      return {
        node: node.metadata.name,
        driver,
        limit: finite,
        unlimited: limit ? finite === null : null,
        limitSource: limit?.source ?? null,
        attached,
        counted: counted ?? null,
        leftover: counted === undefined ? null : leftover,
        free: finite === null || counted === undefined ? null : Math.max(0, finite - counted),
      };
    }),
  );
  return rows.sort(
    (a, b) =>
      (fullness(b) ?? -1) - (fullness(a) ?? -1) ||
      compareText(a.node, b.node) ||
      compareText(a.driver, b.driver),
  );
}
