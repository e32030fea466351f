// A Node's status that disagrees with the attachments, or with the machine.
import { type Attachment, describeVolume, hasObject } from '../inventory/attachments.ts';
import { ifPresent, isPresent } from '../inventory/collection.ts';
import { eventsAbout } from '../inventory/events.ts';
import { groupBy } from '../inventory/index-by.ts';
import { ageOf } from '../inventory/inventory.ts';
import { lastSeen } from '../inventory/objects/evidence.ts';
import type { Node } from '../inventory/objects/node.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import { describeAll } from '../inventory/reference.ts';
import { isAttached, isDetaching, isLeftoverEntry, usersOf } from '../rules/attaching.ts';
import { controllerPolicy } from '../rules/controller-policy.ts';
import { reportsMissingDevice } from '../rules/driver-errors.ts';
import { isControllerManaged, isReady } from '../rules/nodes.ts';
import { isWaiting, scheduledAt } from '../rules/pods.ts';
import { MINUTE } from '../text/duration.ts';
import { agree, listed, sentences } from '../text/grammar.ts';
import type { Step } from '../text/step.ts';
import {
  type Check,
  type Draft,
  type Examination,
  eachAttachment,
  earliest,
  hasLasted,
  noEarlierThan,
  since,
} from './finding.ts';
import { podRemovalSteps } from './pod-steps.ts';
import { recoverNodeSteps } from './steps.ts';

export const nodeStatusDrift: Check = (examination, unexplained) => {
  const byNode = groupBy(unexplained, (attachment) =>
    isLastingLeftover(examination, attachment) || isUnlisted(examination, attachment)
      ? ifPresent(attachment.node)
      : undefined,
  );
  return [...byNode].map(([node, attachments]) => describeDrift(examination, node, attachments));
};

function isLastingLeftover(examination: Examination, attachment: Attachment): boolean {
  if (!isLeftoverEntry(examination.inventory, attachment)) return false;
  // The lists were read moments apart, so a pod that has only just arrived proves nothing.
  const { holding, waitingElsewhere } = usersOf(examination.inventory, attachment);
  return hasLasted(examination, earliest([...holding, ...waitingElsewhere].map(scheduledAt)));
}

function isUnlisted(examination: Examination, attachment: Attachment): boolean {
  const { node, disk } = attachment;
  if (
    attachment.listed ||
    !hasObject(attachment) ||
    !disk ||
    !isPresent(node) ||
    !isControllerManaged(node)
  )
    return false;
  return (
    isAttached(attachment) &&
    !isDetaching(attachment) &&
    hasLasted(examination, attachment.object.metadata.creationTimestamp) &&
    usersOf(examination.inventory, attachment).holding.length > 0
  );
}

function describeDrift(
  examination: Examination,
  node: Node,
  attachments: readonly Attachment[],
): Draft {
  const { inventory } = examination;
  const { name } = node.metadata;
  const leftover = attachments.filter((attachment) => attachment.listed);
  const unlisted = attachments.filter(hasObject);
  const stranded = unlisted.flatMap((attachment) => usersOf(inventory, attachment).holding);
  const verifies = controllerPolicy(inventory).verifiesAttachments !== false;
  const clearLeftover = isReady(node)
    ? [
        {
          description: `If the entry stays, make sure that nothing on ${name} has the disk mounted, or drain and reboot it.`,
        },
      ]
    : recoverNodeSteps(examination, name);
  return {
    code: 'NodeStatusDrift',
    object: node,
    onset: noEarlierThan(
      leftover.length > 0
        ? node.metadata.creationTimestamp
        : earliest(unlisted.map(({ object }) => object.metadata.creationTimestamp)),
    ),
    message: sentences(
      leftover.length > 0 &&
        `${name} lists ${listed(leftover.map(describeVolume))} as attached, with no VolumeAttachment behind ${agree(leftover, 'it', 'them')}.`,
      unlisted.length > 0 &&
        `${listed(unlisted.map(describeVolume))} ${agree(unlisted, 'is', 'are')} attached to ${name} but missing from its status, and the kubelet mounts only what is listed.`,
    ),
    outlook:
      leftover.length > 0 && verifies
        ? 'The controller drops a leftover entry within a minute, unless it has restarted since the attach.'
        : 'It is not likely to clear by itself.',
    nextSteps: [
      ...(leftover.length > 0 ? clearLeftover : []),
      ...movePodSteps(examination, name, stranded),
    ],
    attachments,
  };
}

/** The kubelet repeats a failed mount about every two minutes, but throttles its Events. */
const STILL_FAILING_WITHIN = 10 * MINUTE;

export const deviceMissing = eachAttachment((examination, attachment) => {
  const { inventory } = examination;
  if (
    inventory.events.items.length === 0 ||
    !hasObject(attachment) ||
    !isAttached(attachment) ||
    isDetaching(attachment)
  )
    return undefined;
  const volumeName = `"${attachment.object.spec.source.persistentVolumeName}"`;
  const pods = usersOf(inventory, attachment).holding.filter(isWaiting);
  const failures = pods
    .flatMap((pod) => eventsAbout(inventory, pod))
    .filter((event) => event.message.includes(volumeName) && reportsMissingDevice(event.message));
  const current = failures.findLast(
    (event) => ageOf(inventory, lastSeen(event)) < STILL_FAILING_WITHIN,
  );
  const started = earliest(failures.map((event) => event.firstTimestamp ?? event.eventTime));
  if (!current || !hasLasted(examination, started)) return undefined;
  return {
    code: 'DeviceMissing',
    object: attachment.object,
    onset: since(started),
    message: `${describeVolume(attachment)} is recorded as attached to ${attachment.nodeName}, but ${describeAll(pods)} cannot find the device. The kubelet reports: ${current.message}`,
    outlook: 'Kubernetes believes that it is attached, so it will not attach it again.',
    nextSteps: movePodSteps(examination, attachment.nodeName, pods),
  };
});

/** A pod that came straight back to the same node would keep the same attachment alive. */
function movePodSteps(examination: Examination, nodeName: string, pods: readonly Pod[]): Step[] {
  if (pods.length === 0) return [];
  const { commands } = examination;
  return [
    {
      description: 'Keep new pods off the node, so that the volume detaches and attaches afresh.',
      command: commands.kubectl('cordon', nodeName),
    },
    ...podRemovalSteps(examination, pods),
    {
      description: 'Once the volume has detached, open the node again.',
      command: commands.kubectl('uncordon', nodeName),
    },
  ];
}
