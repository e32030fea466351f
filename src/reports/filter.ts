import { isPresent } from '../inventory/collection.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { Requirement } from '../inventory/objects/node-selector.ts';
import { referenceTo, resolve, type Subject } from '../inventory/reference.ts';
import { matchesAll } from '../rules/selectors.ts';

/** `-n` and `-l`. They narrow what is shown, never the evidence. */
export interface Filter {
  readonly namespace?: string;
  readonly selector?: readonly Requirement[];
}

/** Whether a row or finding that concerns these objects is shown: any of them may match. */
export function isShown(
  inventory: Inventory,
  { namespace, selector }: Filter,
  subjects: readonly Subject[],
): boolean {
  const inNamespace = (subject: Subject): boolean => {
    const reference = referenceTo(subject);
    return (reference.kind === 'Namespace' ? reference.name : reference.namespace) === namespace;
  };
  const isSelected = (subject: Subject): boolean => {
    const object = 'metadata' in subject ? subject : resolve(inventory, subject);
    return isPresent(object) && matchesAll(selector ?? [], object.metadata.labels);
  };
  return (
    (namespace === undefined || subjects.some(inNamespace)) &&
    (!selector?.length || subjects.some(isSelected))
  );
}
