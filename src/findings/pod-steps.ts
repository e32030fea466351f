import { isPresent } from '../inventory/collection.ts';
import { groupBy, partition } from '../inventory/index-by.ts';
import { isAtLeast } from '../inventory/inventory.ts';
import { mountsOfPod } from '../inventory/mounts.ts';
import { controllerOf, isTerminating } from '../inventory/objects/metadata.ts';
import type { Node } from '../inventory/objects/node.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import {
  commandWords,
  describe,
  describeAll,
  referencesTo,
  typedName,
} from '../inventory/reference.ts';
import { fateOf, reclaimErases } from '../rules/data-fate.ts';
import { podsOutlastingTaint } from '../rules/detach.ts';
import { honoursOutOfService, isOutOfService, isReady } from '../rules/nodes.ts';
import { withOutOfServiceTaint } from '../rules/out-of-service.ts';
import { isFinished } from '../rules/pods.ts';
import { stakesOf } from '../rules/stakes.ts';
import { agree, sentences } from '../text/grammar.ts';
import type { Step } from '../text/step.ts';
import { type Advisor, fieldOwnersCommand, recoverNodeSteps, retainStep } from './steps.ts';

/** How to get each of these pods out of the way, by what is keeping it. Their data comes first. */
export function podRemovalSteps(advisor: Advisor, pods: readonly Pod[]): Step[] {
  return [...keepDataSteps(advisor, pods), ...removalSteps(advisor, pods)];
}

function removalSteps(advisor: Advisor, pods: readonly Pod[]): Step[] {
  const { inventory } = advisor;
  return [...groupBy(pods, (pod) => pod.spec.nodeName)].flatMap(([nodeName, here]) => {
    const node = inventory.nodes.get(nodeName);
    const [finalized, others] = partition(here, isHeldByOwnFinalizer);
    // A finished pod is deleted at once, with no word from its kubelet.
    const [unfinished, finished] = partition(others, (pod) => !isFinished(pod));
    const steps = [
      ...finalized.map((pod) => ownFinalizerStep(advisor, pod)),
      ...deleteSteps(advisor, finished),
    ];
    if (unfinished.length === 0) return steps;
    if (node === 'absent') {
      return [
        ...steps,
        ...forceDeleteSteps(
          advisor,
          unfinished,
          `${nodeName} is gone, so wait a minute for pod garbage collection. Or confirm that its machine is off, then force-delete`,
        ),
      ];
    }
    if (isPresent(node) && !isReady(node))
      return [...steps, ...deadNodeSteps(advisor, node, unfinished)];
    const [stopping, live] = partition(unfinished, isTerminating);
    return [
      ...steps,
      // Both of the next advise stopping the pod's owner.
      ...retentionSteps(advisor, unfinished),
      ...deleteSteps(advisor, live),
      ...forceDeleteSteps(
        advisor,
        stopping,
        `Wait for the kubelet on ${nodeName} to stop it. If it never does, stop its owner, make sure that its processes have ended, then force-delete`,
      ),
    ];
  });
}

/** Its grace period is over or waived, so only its finalizers keep it. */
function isHeldByOwnFinalizer({ metadata }: Pod): boolean {
  return metadata.deletionGracePeriodSeconds === 0 && metadata.finalizers.length > 0;
}

function ownFinalizerStep({ commands }: Advisor, pod: Pod): Step {
  return {
    description: `${describe(pod)} is kept by its own finalizer ${pod.metadata.finalizers.join(', ')}. Find the controller that owns it.`,
    command: fieldOwnersCommand(commands, pod),
  };
}

function deadNodeSteps(advisor: Advisor, node: Node, pods: readonly Pod[]): Step[] {
  const { name } = node.metadata;
  if (!honoursOutOfService(advisor.inventory)) {
    return forceDeleteSteps(
      advisor,
      pods,
      `This version ignores the out-of-service taint. Confirm outside Kubernetes that ${name} is powered off, then start the force-detach timer: force-delete`,
    );
  }
  if (!isOutOfService(advisor.inventory, node)) {
    const tolerating = podsOutlastingTaint(withOutOfServiceTaint(node), pods);
    return [...recoverNodeSteps(advisor, name), ...toleratingSteps(advisor, tolerating)];
  }
  const staying = podsOutlastingTaint(node, pods);
  return staying.length > 0
    ? toleratingSteps(advisor, staying)
    : [
        {
          description: `${name} is tainted out of service. Give pod garbage collection a minute to remove its pods.`,
        },
      ];
}

function toleratingSteps(advisor: Advisor, pods: readonly Pod[]): Step[] {
  return perNamespace(
    advisor,
    pods,
    ['--wait=false'],
    (group) =>
      `The out-of-service taint does not evict ${describeAll(group)}, so delete ${agree(group, 'it', 'them')}.`,
  );
}

function deleteSteps(advisor: Advisor, pods: readonly Pod[]): Step[] {
  return perNamespace(advisor, pods, ['--wait=false'], (group) => {
    const isOwned = group.some((pod) => controllerOf(pod) && !isFinished(pod));
    return sentences(
      `Delete ${describeAll(group)}.`,
      isOwned && 'Scale the owner down or delete it first, or it makes a new pod.',
    );
  });
}

function forceDeleteSteps(advisor: Advisor, pods: readonly Pod[], lead: string): Step[] {
  return perNamespace(
    advisor,
    pods,
    ['--force', '--grace-period=0'],
    (group) => `${lead} ${describeAll(group)}.`,
  );
}

function perNamespace(
  advisor: Advisor,
  pods: readonly Pod[],
  flags: readonly string[],
  describeGroup: (group: readonly Pod[]) => string,
): Step[] {
  return [...groupBy(pods, (pod) => pod.metadata.namespace)].map(([namespace, group]) => ({
    description: describeGroup(group),
    command: advisor.commands.kubectl('delete', ...group.map(typedName), '-n', namespace, ...flags),
  }));
}

/** A pod's going releases a claim that is Terminating already, or that the pod owns. */
function keepDataSteps(advisor: Advisor, pods: readonly Pod[]): Step[] {
  const { inventory, commands } = advisor;
  const lead = `Removing ${agree(pods, 'the pod', 'the pods')} releases`;
  const fateSteps = stakesOf(inventory, { removed: pods }).flatMap(({ volume, change }) => {
    const { outcome, losesVolume } = fateOf(inventory, volume, change);
    const name = typedName(volume);
    if (outcome === 'kept' && !losesVolume) return [];
    const erasure = outcome === 'destroyed' ? 'erases' : 'may erase';
    const retain = retainStep(
      advisor,
      volume,
      `${lead} ${name}, which ${erasure} its data. To keep the data, set it to Retain first.`,
    );
    const save = {
      description: `${name} is Terminating and goes with its claim. Save it, as the only record of the disk.`,
      command: commands.kubectl('get', name, '-o', 'yaml'),
    };
    return [...(reclaimErases(volume) ? [retain] : []), ...(isTerminating(volume) ? [save] : [])];
  });
  const unread = pods
    .flatMap((pod) => mountsOfPod(inventory, pod))
    .flatMap(({ pod, claim, claimName = '', volume }) => {
      const mayGo =
        claim === 'not-seen' ||
        (volume === 'not-seen' &&
          isPresent(claim) &&
          (isTerminating(claim) || claim.metadata.ownerReferences.length > 0));
      const { namespace } = pod.metadata;
      return mayGo ? [{ kind: 'PersistentVolumeClaim', name: claimName, namespace }] : [];
    });
  if (unread.length === 0) return fateSteps;
  return [
    ...fateSteps,
    {
      description: `Check the reclaim policy behind ${describeAll(unread)}, which could not be read. A claim that is Terminating, or that its pod owns, goes with the pod, and only Retain keeps its data.`,
    },
  ];
}

const RETENTION_POLICY_SINCE = 23;

/** Until a StatefulSet is scaled down, nothing on its pods or claims shows `whenScaled: Delete`. */
export function retentionSteps({ inventory, commands }: Advisor, pods: readonly Pod[]): Step[] {
  if (!isAtLeast(inventory, RETENTION_POLICY_SINCE)) return [];
  const owners = pods.flatMap((pod) => {
    const owner = controllerOf(pod);
    const { namespace } = pod.metadata;
    return owner?.kind === 'StatefulSet' && !isFinished(pod)
      ? { kind: owner.kind, name: owner.name, namespace }
      : [];
  });
  const policy = 'jsonpath={.spec.persistentVolumeClaimRetentionPolicy}';
  return referencesTo(owners).map((owner) => ({
    description: `If this prints Delete, scaling down or deleting ${typedName(owner)} also deletes claims. Then set all its PVs to Retain first.`,
    command: commands.kubectl('get', ...commandWords(owner), '-o', policy),
  }));
}
