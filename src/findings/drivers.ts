// Faults of a CSI driver: missing from a node, failing, or silent.

import {
  type Attachment,
  attachmentsOf,
  describeVolume,
  hasObject,
  type ObjectAttachment,
} from '../inventory/attachments.ts';
import { ifPresent, isPresent } from '../inventory/collection.ts';
import { groupBy, unique } from '../inventory/index-by.ts';
import { derived, type Inventory } from '../inventory/inventory.ts';
import { type Mount, mountsOf } from '../inventory/mounts.ts';
import { controllerOf, isTerminating } from '../inventory/objects/metadata.ts';
import { describeAll } from '../inventory/reference.ts';
import {
  csiDriverOf,
  currentError,
  isDetaching,
  isRefusedAsDeleted,
  isSingleNode,
} from '../rules/attaching.ts';
import type { ErrorClass } from '../rules/driver-errors.ts';
import { classifyError } from '../rules/driver-errors.ts';
import { attacherFinalizer } from '../rules/finalizer-names.ts';
import { isReady, readinessSince, registeredDriver } from '../rules/nodes.ts';
import { isWaiting, needsVolumes, scheduledAt } from '../rules/pods.ts';
import { agree, count, sentences } from '../text/grammar.ts';
import type { Step } from '../text/step.ts';
import {
  type Check,
  type Draft,
  type Examination,
  eachAttachment,
  earliest,
  hasLasted,
  latest,
  noEarlierThan,
  since,
} from './finding.ts';
import { usersIfUnwanted } from './holders.ts';
import { attachmentsStep, driverControllerStep, podsOnNodeCommand, repairStep } from './steps.ts';

const driversOnAnyNode = derived(
  ({ csiNodes }: Inventory): ReadonlySet<string> =>
    new Set(csiNodes.items.flatMap(({ spec }) => spec.drivers.map(({ name }) => name))),
);

/** The driver that the mount needs and its node lacks. */
function missingDriver(inventory: Inventory, mount: Mount): string | undefined {
  const { nodeName } = mount.pod.spec;
  const driver = csiDriverOf(inventory, mount);
  if (
    !driver ||
    registeredDriver(inventory, nodeName, driver) ||
    !needsVolumes(inventory, mount.pod)
  )
    return undefined;
  // A migrated volume whose driver was never installed is the cluster's fault, not this node's.
  if (mount.disk?.inTree && !driversOnAnyNode(inventory).has(driver)) return undefined;
  const csiNode = inventory.csiNodes.get(nodeName);
  if (csiNode !== 'absent') return isPresent(csiNode) ? driver : undefined;
  // A virtual node has no CSINode and mounts by other means, so go by the attacher's complaint.
  const attachments = attachmentsOf(inventory).ofDisk(mount.disk?.id);
  const complains = attachments.some(
    (each) => each.nodeName === nodeName && /csinode/i.test(currentError(each)?.message ?? ''),
  );
  return complains ? driver : undefined;
}

/** A plugin deregisters while its pod is replaced, and nothing says which DaemonSet it is. */
const lastDaemonChanges = derived(({ pods }: Inventory) => {
  const daemons = groupBy(pods.items, (pod) =>
    controllerOf(pod)?.kind === 'DaemonSet' ? pod.spec.nodeName : undefined,
  );
  return new Map(
    [...daemons].map(([nodeName, here]) => [
      nodeName,
      latest(here.map(({ metadata }) => metadata.deletionTimestamp ?? metadata.creationTimestamp)),
    ]),
  );
});

export const driverNotOnNode: Check = (examination, unexplained) => {
  const { inventory } = examination;
  return inventory.nodes.items.filter(isReady).flatMap((node) => {
    const { name } = node.metadata;
    const byDriver = groupBy(mountsOf(inventory).onNode(name), (mount) =>
      missingDriver(inventory, mount),
    );
    return [...byDriver].flatMap(([driver, mounts]): Draft[] => {
      const pods = unique(mounts.map(({ pod }) => pod));
      const started = earliest(pods.map(scheduledAt));
      const blocks = pods.some((pod) => isWaiting(pod) || isTerminating(pod));
      const upgraded = blocks ? undefined : lastDaemonChanges(inventory).get(name);
      if (!hasLasted(examination, latest([started, readinessSince(node), upgraded]))) return [];
      const attachments = attachmentsOf(inventory).onNode(name);
      return [
        {
          code: 'DriverNotOnNode',
          object: node,
          onset: noEarlierThan(started),
          message: `${driver} is not registered on ${name}, so the volumes of ${describeAll(pods)} cannot be mounted or unmounted there.`,
          outlook: "It clears when the driver's node plugin registers there.",
          nextSteps: [
            {
              description: `Find the node plugin of ${driver} on that node and read its log. If it has no pod there, check its DaemonSet's node selector and tolerations.`,
              command: podsOnNodeCommand(examination, name),
            },
          ],
          affected: [...pods, ...mounts.flatMap(({ claim }) => ifPresent(claim) ?? [])],
          attachments: attachments.filter(
            (each) => each.driver === driver && unexplained.has(each),
          ),
          blocks,
        },
      ];
    });
  });
};

/** Every retry renews an error's own time, so the start of the operation dates it instead. */
export function operationStart({ object }: Attachment): string | undefined {
  return object?.metadata.deletionTimestamp ?? object?.metadata.creationTimestamp;
}

export const operationFailed = eachAttachment((examination, attachment) => {
  const error = currentError(attachment);
  if (!error || !hasObject(attachment) || !hasLasted(examination, operationStart(attachment)))
    return undefined;
  if (isRefusedAsDeleted(examination.inventory, attachment)) return undefined;
  const { object, driver, nodeName } = attachment;
  const known = classifyError(error.message);
  const what =
    error.operation === 'attach'
      ? `attach ${describeVolume(attachment)} to`
      : `detach ${describeVolume(attachment)} from`;
  const lastResort =
    'Only if the driver can never succeed: detach the disk in the storage backend, then drop the record.';
  return {
    code: error.operation === 'attach' ? 'AttachFailed' : 'DetachFailed',
    object,
    onset: since(operationStart(attachment)),
    message: `${driver} cannot ${what} ${nodeName}${known ? `: ${known.meaning}` : ''}. It reports: ${error.message}`,
    outlook: 'It is retried at least every 5 minutes, and clears once the cause is gone.',
    nextSteps: [
      ...causeSteps(examination, attachment, known),
      ...abandonSteps(examination, attachment),
      ...(isDetaching(attachment)
        ? [repairStep(examination, 'remove-finalizer', object, lastResort)]
        : []),
    ],
  };
});

/** The controller withdraws a failed attach only if it is tracking it. */
export function abandonSteps(examination: Examination, attachment: Attachment): Step[] {
  const { object, inUse } = attachment;
  const isUnwanted = usersIfUnwanted(examination.inventory, attachment)?.holding.length === 0;
  if (!object || inUse || !isUnwanted) return [];
  const description = `No pod wants ${describeVolume(attachment)} there any more, so the request can be withdrawn instead.`;
  return [repairStep(examination, 'remove-attachment', object, description)];
}

function causeSteps(
  examination: Examination,
  attachment: Attachment,
  known: ErrorClass | undefined,
): Step[] {
  const { disk, driver } = attachment;
  if (!known) return [driverControllerStep(examination, driver, 'csi-attacher')];
  // A detach by hand is right only for a machine that Kubernetes has no record of.
  const holders =
    known.name === 'held-elsewhere' && isSingleNode(disk)
      ? attachmentsOf(examination.inventory)
          .ofDisk(disk?.id)
          .filter((each) => each !== attachment)
      : [];
  return holders.length > 0
    ? holders.map(({ nodeName }) => attachmentsStep(examination, nodeName))
    : [{ description: known.advice }];
}

function isUnanswered(attachment: ObjectAttachment): boolean {
  const { object, driver } = attachment;
  if (currentError(attachment)) return false;
  return isDetaching(attachment)
    ? object.metadata.finalizers.includes(attacherFinalizer(driver))
    : !object.status.attached;
}

export const attacherNotResponding: Check = (examination, unexplained) => {
  const unanswered = [...unexplained]
    .filter(hasObject)
    .filter(
      (attachment) =>
        isUnanswered(attachment) && hasLasted(examination, operationStart(attachment)),
    );
  return [...groupBy(unanswered, ({ driver }) => driver)].map(([driver, attachments]) =>
    describeSilence(examination, driver, attachments),
  );
};

function describeSilence(
  examination: Examination,
  driver: string,
  attachments: readonly ObjectAttachment[],
): Draft {
  const { inventory } = examination;
  const detaching = attachments.filter(isDetaching);
  const attaching = attachments.length - detaching.length;
  const requests = [
    attaching > 0 && count(attaching, 'attach request'),
    detaching.length > 0 && count(detaching.length, 'detach request'),
  ];
  const hasNoObject = inventory.csiDrivers.get(driver) === 'absent';
  const isMigrated = attachments.some(({ disk }) => disk?.inTree);
  const uninstalled = `Only if the driver is gone for good: detach the ${agree(detaching, 'disk', 'disks')} in the storage backend, then drop the ${agree(detaching, 'record', 'record of each')}.`;
  return {
    code: 'AttacherNotResponding',
    object: { kind: 'CSIDriver', name: driver },
    onset: since(earliest(attachments.map(operationStart))),
    message: sentences(
      `${driver} has left ${requests.filter(Boolean).join(' and ')} with neither a result nor an error.`,
      isMigrated && 'In-tree volumes are migrated to this driver, so it must be installed.',
      hasNoObject && 'It has no CSIDriver object, so it may not be installed.',
    ),
    outlook: "It clears only when the driver's attacher runs.",
    nextSteps: [
      driverControllerStep(examination, driver, 'csi-attacher'),
      ...(hasNoObject && !isMigrated && attaching > 0
        ? [
            {
              description:
                'If this driver never attaches, as with most file shares, restore its CSIDriver object with attachRequired: false.',
            },
          ]
        : []),
      ...detaching
        .slice(0, 1)
        .map(({ object }) => repairStep(examination, 'remove-finalizer', object, uninstalled)),
    ],
    attachments,
  };
}
