import { enableManagementSteps } from '../findings/steps.ts';
import { needAll, type Question } from '../inventory/needs.ts';
import { MANAGED_ANNOTATION, type Node } from '../inventory/objects/node.ts';
import { isControllerManaged, outOfServiceTaints, readyStatus } from '../rules/nodes.ts';
import type { Step } from '../text/step.ts';

export const nodesQuestion: Question = () => needAll('nodes');

export interface NodeRow {
  readonly name: string;
  readonly managedBy: 'controller' | 'kubelet';
  /** The annotation's value, which the controller ignores. */
  readonly annotation: string | null;
  /** Null when the node has stopped reporting, or never has. */
  readonly ready: boolean | null;
  readonly outOfService: boolean;
  readonly attached: number;
  readonly inUse: number;
  readonly kubeletVersion: string | null;
  readonly nextSteps: readonly Step[];
}

const READINESS: Readonly<Record<string, boolean>> = { True: true, False: false };

export function nodeRow(node: Node): NodeRow {
  const managed = isControllerManaged(node);
  return {
    name: node.metadata.name,
    managedBy: managed ? 'controller' : 'kubelet',
    annotation: node.metadata.annotations[MANAGED_ANNOTATION] ?? null,
    ready: READINESS[readyStatus(node) ?? ''] ?? null,
    outOfService: outOfServiceTaints(node).length > 0,
    attached: node.status.volumesAttached.length,
    inUse: node.status.volumesInUse.length,
    kubeletVersion: node.status.nodeInfo.kubeletVersion || null,
    nextSteps: managed ? [] : enableManagementSteps(),
  };
}
