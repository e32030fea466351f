import { UserError } from '../errors.ts';
import { unique } from '../inventory/index-by.ts';
import { buildInventory, type Inventory } from '../inventory/inventory.ts';
import { missingScopes, type Need, type Question } from '../inventory/needs.ts';
import { leaseOf } from '../plans/evidence.ts';
import type { Witnessed } from '../plans/witnesses.ts';
import type { ApiClient } from '../sources/api/client.ts';
import { readObject } from './objects.ts';
import { inPool } from './pool.ts';

const isOfLeases = ({ kind }: Need): boolean => kind === 'nodeLeases';

/** Lists what the question needs. A role may grant only `get` on Leases, so those are then read singly. */
export async function readEvidence(
  client: ApiClient,
  list: (question: Question) => Promise<Inventory>,
  question: Question,
): Promise<Inventory> {
  const inventory = await list((known) =>
    question(known).map((need) => (isOfLeases(need) ? { ...need, scopes: undefined } : need)),
  );
  const unread = question(inventory)
    .filter(isOfLeases)
    .flatMap((need) => missingScopes(inventory, need))
    .flatMap(({ node }) => node ?? []);
  if (unread.length === 0) return inventory;

  const leases = new Map<string, Witnessed | undefined>();
  await inPool(unique(unread), async (node) => {
    try {
      leases.set(node, (await readObject(client, leaseOf(node)))?.object);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
    return leases.has(node);
  });
  const nodeLeases = {
    items: [...leases.values()].flatMap((lease) => lease ?? []),
    seen: [...leases.keys()].map((node) => ({ node })),
    problem: inventory.nodeLeases.problem,
  };
  return buildInventory(inventory, { ...inventory, nodeLeases });
}
