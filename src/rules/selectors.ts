import type { Node } from '../inventory/objects/node.ts';
import type { NodeSelector, Requirement } from '../inventory/objects/node-selector.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import type { PersistentVolume } from '../inventory/objects/storage.ts';
import type { TextMap } from '../inventory/shape.ts';

export function matchesAll(requirements: readonly Requirement[], labels: TextMap): boolean {
  return requirements.every(({ key, operator, values }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    const isListed = value !== undefined && values.includes(value);
    const outcomes: Readonly<Record<string, boolean>> = {
      In: isListed,
      NotIn: !isListed,
      Exists: value !== undefined,
      DoesNotExist: value === undefined,
      Gt: Number(value) > Number(values[0]),
      Lt: Number(value) < Number(values[0]),
    };
    return outcomes[operator] === true;
  });
}

/** Whether the PV's node affinity allows the node. */
export function volumeFitsNode(volume: PersistentVolume, node: Node): boolean {
  return selectsNode(volume.spec.nodeAffinity.required, node);
}

/** Whether the pod's node selector and required node affinity allow the node. */
export function podFitsNode({ spec }: Pod, node: Node): boolean {
  return (
    Object.entries(spec.nodeSelector).every(
      ([key, value]) => node.metadata.labels[key] === value,
    ) &&
    selectsNode(spec.affinity?.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution, node)
  );
}

function selectsNode(selector: NodeSelector | undefined, { metadata }: Node): boolean {
  const terms = selector?.nodeSelectorTerms;
  return (
    terms?.some(
      ({ matchExpressions, matchFields }) =>
        matchExpressions.length + matchFields.length > 0 &&
        matchesAll(matchExpressions, metadata.labels) &&
        matchesAll(matchFields, { 'metadata.name': metadata.name }),
    ) ?? true
  );
}

const KEY = String.raw`([\w./-]+)`;
const FORMS: readonly (readonly [RegExp, string])[] = [
  [new RegExp(`^${KEY}$`), 'Exists'],
  [new RegExp(String.raw`^!\s*${KEY}$`), 'DoesNotExist'],
  [new RegExp(String.raw`^${KEY}\s*==?\s*([\w.-]*)$`), 'In'],
  [new RegExp(String.raw`^${KEY}\s*!=\s*([\w.-]*)$`), 'NotIn'],
  [new RegExp(String.raw`^${KEY}\s*>\s*(\d+)$`), 'Gt'],
  [new RegExp(String.raw`^${KEY}\s*<\s*(\d+)$`), 'Lt'],
  [new RegExp(String.raw`^${KEY}\s+in\s*\(([\w.,\s-]*)\)$`), 'In'],
  [new RegExp(String.raw`^${KEY}\s+notin\s*\(([\w.,\s-]*)\)$`), 'NotIn'],
];

/** kubectl's `-l` syntax. Undefined if the text is not a selector. */
export function parseSelector(selector: string): Requirement[] | undefined {
  if (selector.trim() === '') return [];
  const terms = selector.split(/,(?![^(]*\))/).map((term) => term.trim());
  const requirements = terms.flatMap((term) =>
    FORMS.flatMap(([form, operator]) => {
      const [, key, values] = form.exec(term) ?? [];
      return key
        ? { key, operator, values: values?.split(',').map((value) => value.trim()) ?? [] }
        : [];
    }),
  );
  return requirements.length === terms.length ? requirements : undefined;
}
