import { listed } from '../text/grammar.ts';
import { EVERYWHERE, type Scope } from './collection.ts';
import type { Inventory } from './inventory.ts';
import { type KindName, kindNamed } from './kinds.ts';

export interface Need {
  readonly kind: KindName;
  /** The whole cluster by default. */
  readonly scopes?: readonly Scope[];
  /** Evidence that managed clusters may hide. Its absence is said, but is no failure. */
  readonly optional?: boolean;
}

/**
 * What must be read to answer something, given what is known so far. It is asked again after each
 * round of reading, so that pods, the costly kind, are read only where they matter.
 */
export type Question = (known: Inventory) => readonly Need[];

export interface Unchecked {
  readonly what: string;
  readonly reason: string;
  readonly optional: boolean;
}

export function needAll(...kinds: KindName[]): Need[] {
  return kinds.map((kind) => ({ kind }));
}

export function needIfReadable(...kinds: KindName[]): Need[] {
  return kinds.map((kind) => ({ kind, optional: true }));
}

export function inNamespaces(namespaces: Iterable<string>): Scope[] {
  return [...new Set(namespaces)].map((namespace) => ({ namespace }));
}

/** The scopes of a need that the inventory does not cover. */
export function missingScopes(inventory: Inventory, { kind, scopes }: Need): Scope[] {
  const { homes } = kindNamed(kind);
  const wanted = scopes ?? (homes ? inNamespaces(homes) : [EVERYWHERE]);
  return wanted.filter((scope) => !inventory[kind].covers(scope));
}

/** What the question needs and the inventory lacks. */
export function uncheckedFor(inventory: Inventory, question: Question): Unchecked[] {
  const gaps = new Map<string, Unchecked>();
  for (const need of question(inventory)) {
    const missing = missingScopes(inventory, need);
    if (missing.length === 0) continue;
    const { label, plural } = kindNamed(need.kind);
    const what = label ?? `${plural}${place(missing, inventory[need.kind].seen)}`;
    const optional = (need.optional ?? false) && (gaps.get(what)?.optional ?? true);
    gaps.set(what, { what, reason: inventory[need.kind].problem ?? 'not collected', optional });
  }
  return [...gaps.values()];
}

function place(missing: readonly Scope[], seen: readonly Scope[]): string {
  const namespaces = (scopes: readonly Scope[]): string =>
    listed(scopes.flatMap((scope) => scope.namespace ?? []).sort());
  if (namespaces(missing)) return ` in ${namespaces(missing)}`;
  return namespaces(seen) ? ` outside ${namespaces(seen)}` : '';
}
