import type { Node } from '../inventory/objects/node.ts';
import { OUT_OF_SERVICE, outOfServiceTaints } from './nodes.ts';

/** As Kubernetes documents it. Only NoExecute evicts pods. */
export const OUT_OF_SERVICE_TAINT = {
  key: OUT_OF_SERVICE,
  value: 'nodeshutdown',
  effect: 'NoExecute',
} as const;

export function hasEvictingTaint(node: Node): boolean {
  return outOfServiceTaints(node).some(({ effect }) => effect === 'NoExecute');
}

/** The node as it is once `recover-node` has run. */
export function withOutOfServiceTaint(node: Node): Node {
  if (hasEvictingTaint(node)) return node;
  const taints = [...node.spec.taints, { ...OUT_OF_SERVICE_TAINT, timeAdded: undefined }];
  return { ...node, spec: { ...node.spec, taints } };
}
