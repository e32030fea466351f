import { compareText, listed } from '../text/grammar.ts';
import { type Lookup, objectKey } from './collection.ts';
import type { Inventory } from './inventory.ts';
import { apiKindOf, KIND_NAMES, kindNamed } from './kinds.ts';
import type { KubernetesObject } from './objects/metadata.ts';

export interface Reference {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

/** An object, or the name of one that may not exist. */
export type Subject = KubernetesObject | Reference;

export function referenceTo(subject: Subject): Reference {
  if (!('metadata' in subject)) return subject;
  const { name, namespace } = subject.metadata;
  return namespace === '' ? { kind: subject.kind, name } : { kind: subject.kind, name, namespace };
}

export function identityOf(subject: Subject): string {
  const { kind, name, namespace } = referenceTo(subject);
  return `${kind}/${objectKey(name, namespace)}`;
}

/** What people know best comes first. */
const KIND_ORDER = [
  'Pod',
  'Machine',
  'PersistentVolumeClaim',
  'PersistentVolume',
  'Node',
  'VolumeAttachment',
];

export function compareReferences(left: Reference, right: Reference): number {
  return (
    KIND_ORDER.indexOf(left.kind) - KIND_ORDER.indexOf(right.kind) ||
    compareText(left.kind, right.kind) ||
    compareText(left.namespace ?? '', right.namespace ?? '') ||
    compareText(left.name, right.name)
  );
}

/** Sorted, and each once. */
export function referencesTo(subjects: readonly Subject[]): Reference[] {
  const unique = new Map(subjects.map((subject) => [identityOf(subject), referenceTo(subject)]));
  return [...unique.values()].sort(compareReferences);
}

const SHORT_TYPES: Readonly<Record<string, string>> = {
  PersistentVolume: 'pv',
  PersistentVolumeClaim: 'pvc',
};

/** `pvc/data`, which kubectl accepts. */
export function typedName(subject: Subject): string {
  const { kind, name } = referenceTo(subject);
  return `${SHORT_TYPES[kind] ?? kind.toLowerCase()}/${name}`;
}

/** `pvc/data -n shop`, as the words of a command. */
export function commandWords(subject: Subject): string[] {
  const { namespace } = referenceTo(subject);
  return namespace ? [typedName(subject), '-n', namespace] : [typedName(subject)];
}

/** `pvc/data (shop)`, for a sentence. */
export function describe(subject: Subject): string {
  const { kind, name, namespace } = referenceTo(subject);
  // Spelled out, the type and an attachment's name are wider than a terminal.
  if (kind === 'VolumeAttachment') return `va/${name}`;
  return namespace ? `${typedName(subject)} (${namespace})` : typedName(subject);
}

export function describeAll(subjects: readonly Subject[], most?: number): string {
  return listed(referencesTo(subjects).map(describe), most);
}

const KIND_NAME_BY_API_KIND = new Map(
  KIND_NAMES.toReversed().map((name) => [apiKindOf(kindNamed(name)), name]),
);

export function resolve(
  inventory: Inventory,
  { kind, name, namespace }: Reference,
): Lookup<KubernetesObject> {
  const kindName = KIND_NAME_BY_API_KIND.get(kind);
  return kindName ? inventory[kindName].get(name, namespace) : 'not-seen';
}

/** `persistentvolumeclaim/data`, as `kubectl get -o name` prints it. */
export function qualifiedName({ kind, name }: Reference): string {
  const kindName = KIND_NAME_BY_API_KIND.get(kind);
  const group = kindName && kindNamed(kindName).group;
  return `${kind.toLowerCase()}${group ? `.${group}` : ''}/${name}`;
}
