import { isTerminating } from '../inventory/objects/metadata.ts';
import type { Node } from '../inventory/objects/node.ts';
import type { PersistentVolume, VolumeAttachment } from '../inventory/objects/storage.ts';
import { describe } from '../inventory/reference.ts';
import type { StorageObject } from '../rules/finalizers.ts';
import { OUT_OF_SERVICE, outOfServiceTaints } from '../rules/nodes.ts';
import { hasEvictingTaint, OUT_OF_SERVICE_TAINT } from '../rules/out-of-service.ts';
import { agree, listed } from '../text/grammar.ts';

export type Target = StorageObject | Node;

/** Everything that a repair can do to a cluster. Each is one request. */
export type Write =
  | { readonly action: 'retain'; readonly object: PersistentVolume }
  | {
      readonly action: 'remove-finalizer';
      readonly object: StorageObject;
      readonly finalizers: readonly string[];
    }
  | { readonly action: 'delete'; readonly object: VolumeAttachment }
  | { readonly action: 'add-taint' | 'remove-taint'; readonly object: Node };

/** As an order for a plan, and as a fact for a result. */
export function describeWrite(
  write: Write,
  name = describe(write.object),
): { planned: string; done: string } {
  switch (write.action) {
    case 'retain':
      return {
        planned: `set the reclaim policy of ${name} to Retain`,
        done: `${name} set to Retain`,
      };
    case 'remove-finalizer': {
      const { finalizers } = write;
      const what = `${agree(finalizers, 'finalizer', 'finalizers')} ${listed(finalizers, finalizers.length)}`;
      return { planned: `remove the ${what} from ${name}`, done: `${name} ${what} removed` };
    }
    case 'delete':
      return { planned: `delete ${name}`, done: `${name} deleted` };
    case 'add-taint': {
      const { key, value, effect } = OUT_OF_SERVICE_TAINT;
      return {
        planned: `add the taint ${key}=${value}:${effect} to ${name}`,
        done: `${name} tainted out of service`,
      };
    }
    case 'remove-taint':
      return {
        planned: `remove the taint ${OUT_OF_SERVICE} from ${name}`,
        done: `${name} out-of-service taint removed`,
      };
  }
}

/**
 * What is left of the write, given the object that has its name now. Undefined once it is in
 * effect. A PV that is gone was not retained, but any other write is moot without its object.
 */
export function outstanding(write: Write, current: Target | undefined): Write | undefined {
  if (current?.metadata.uid !== write.object.metadata.uid)
    return write.action === 'retain' ? write : undefined;
  if (write.action === 'remove-finalizer') {
    const finalizers = write.finalizers.filter((name) =>
      current.metadata.finalizers.includes(name),
    );
    return finalizers.length > 0 ? { ...write, finalizers } : undefined;
  }
  return isInEffect(write.action, current) ? undefined : write;
}

function isInEffect(action: Write['action'], current: Target): boolean {
  if (current.kind === 'PersistentVolume')
    return current.spec.persistentVolumeReclaimPolicy === 'Retain';
  if (current.kind !== 'Node') return isTerminating(current);
  return action === 'add-taint'
    ? hasEvictingTaint(current)
    : outOfServiceTaints(current).length === 0;
}

export function keyOfWrite(write: Write): string {
  const finalizers = write.action === 'remove-finalizer' ? write.finalizers.toSorted() : [];
  return JSON.stringify([write.action, write.object.metadata.uid, finalizers]);
}

interface Operation {
  readonly op: 'test' | 'add' | 'replace' | 'remove';
  readonly path: string;
  readonly value?: unknown;
}

/** A JSON Patch that fails unless the object is still exactly `current`, at that version. */
export function patchFor(
  write: Exclude<Write, { action: 'delete' }>,
  current: Target,
  resourceVersion: string,
): Operation[] {
  const taints = current.kind === 'Node' ? current.spec.taints : [];
  const changes = (): Operation[] => {
    switch (write.action) {
      case 'retain':
        return [{ op: 'replace', path: '/spec/persistentVolumeReclaimPolicy', value: 'Retain' }];
      case 'remove-finalizer':
        return removals(current.metadata.finalizers, write.finalizers, '/metadata/finalizers');
      case 'add-taint':
        return taints.length > 0
          ? [{ op: 'add', path: '/spec/taints/-', value: OUT_OF_SERVICE_TAINT }]
          : [{ op: 'add', path: '/spec/taints', value: [OUT_OF_SERVICE_TAINT] }];
      case 'remove-taint':
        return removals(
          taints.map(({ key }) => key),
          [OUT_OF_SERVICE],
          '/spec/taints',
          '/key',
        );
    }
  };
  return [
    { op: 'test', path: '/metadata/uid', value: write.object.metadata.uid },
    { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion },
    ...changes(),
  ];
}

/** Last first, so that no removal moves the next. */
function removals(
  entries: readonly string[],
  unwanted: readonly string[],
  list: string,
  field = '',
): Operation[] {
  return [...entries.entries()]
    .filter(([, value]) => unwanted.includes(value))
    .reverse()
    .flatMap(([index, value]): Operation[] => [
      { op: 'test', path: `${list}/${index}${field}`, value },
      { op: 'remove', path: `${list}/${index}` },
    ]);
}
