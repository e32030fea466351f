// Deletions that went wrong or stalled for another reason than a finalizer's blocker.

import { attachmentFor, attachmentsOf } from '../inventory/attachments.ts';
import { ifPresent, isPresent, keyOf, type Lookup } from '../inventory/collection.ts';
import { eventsAbout } from '../inventory/events.ts';
import { indexBy } from '../inventory/index-by.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { mountsOf } from '../inventory/mounts.ts';
import { isTerminating } from '../inventory/objects/metadata.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import type { Claim, PersistentVolume } from '../inventory/objects/storage.ts';
import { commandWords, describe, typedName } from '../inventory/reference.ts';
import { claimOf, diskOf, volumeAttachmentsNaming } from '../inventory/volumes.ts';
import { isRefusedAsDeleted } from '../rules/attaching.ts';
import { reclaimErases } from '../rules/data-fate.ts';
import { isReclaimFinalizer } from '../rules/finalizer-names.ts';
import { fateWhenGone, judgeFinalizers } from '../rules/finalizers.ts';
import { isFinished } from '../rules/pods.ts';
import { count, listed, sentences } from '../text/grammar.ts';
import type { Step } from '../text/step.ts';
import {
  type Check,
  type Examination,
  hasLasted,
  latest,
  noEarlierThan,
  type Onset,
  since,
} from './finding.ts';
import { lastSignOfUse } from './last-use.ts';
import { attachmentsStep, driverControllerStep, retainStep } from './steps.ts';

function podsOf(inventory: Inventory, claim: Claim): Pod[] {
  return mountsOf(inventory)
    .ofClaim(keyOf(claim))
    .map(({ pod }) => pod)
    .filter((pod) => !isFinished(pod));
}

export const boundVolumeDeleted: Check = (examination, unexplained) => {
  const { inventory, commands } = examination;
  return inventory.volumes.items.filter(isTerminating).flatMap((volume) => {
    const claim = claimOf(inventory, volume);
    if (
      !isPresent(claim) ||
      isTerminating(claim) ||
      !hasLasted(examination, volume.metadata.deletionTimestamp)
    )
      return [];
    return {
      code: 'BoundVolumeDeleted',
      object: volume,
      onset: since(volume.metadata.deletionTimestamp),
      message: sentences(
        `${describe(volume)} was deleted while bound to ${describe(claim)}. Mounts that exist keep working, but a new attach is refused.`,
        `When the claim goes, so does the PV.`,
        fateWhenGone(inventory, volume).explanation,
      ),
      outlook:
        'A deletion cannot be undone. The PV stays Terminating for as long as its claim exists.',
      nextSteps: [
        ...(reclaimErases(volume)
          ? [retainStep(examination, volume, 'Keep the disk whatever happens next.')]
          : []),
        {
          description: 'Save what this prints. The PV is the only record of the disk.',
          command: commands.kubectl('get', typedName(volume), ...commandWords(claim), '-o', 'yaml'),
        },
        {
          description:
            "In a planned stop, stop the pods and delete the claim. Then create the PV again, as Retain and without its claimRef's uid, and the claim, without its pv.kubernetes.io/ annotations.",
        },
      ],
      affected: [claim, ...podsOf(inventory, claim)],
      attachments: attachmentsOf(inventory)
        .ofDisk(diskOf(volume)?.id)
        .filter((each) => unexplained.has(each) && isRefusedAsDeleted(inventory, each)),
      blocks: true,
    };
  });
};

function whereabouts(volume: Lookup<PersistentVolume>): string {
  if (volume === 'not-seen') return 'could not be read, and is gone or bound to another claim';
  return volume === 'absent' ? 'is gone' : 'is no longer bound to it';
}

/** Unlike a new claim, a Lost one is bound again only by a claimRef that has its very UID. */
function rebindStep(
  { commands }: Examination,
  claim: Claim,
  volume: PersistentVolume | undefined,
): Step {
  const { name, namespace, uid } = claim.metadata;
  if (!volume) {
    return {
      description: `Find the disk in the storage backend. Create the PV ${claim.spec.volumeName} for it again, with the Retain policy and a claimRef with the name ${name}, the namespace ${namespace} and the uid ${uid}.`,
    };
  }
  const { claimRef } = volume.spec;
  if (claimRef?.name !== name || claimRef.namespace !== namespace || claimRef.uid) {
    return {
      description: `Find out which claim should have ${typedName(volume)}, and set that PV to Retain before changing either.`,
    };
  }
  const patch = JSON.stringify({ spec: { claimRef: { uid } } });
  return {
    description: "The PV is reserved for this claim, but lacks the claim's uid. Add it.",
    command: commands.kubectl('patch', typedName(volume), '-p', patch),
  };
}

export const claimLost: Check = (examination) =>
  examination.inventory.claims.items.flatMap((claim) => {
    const { inventory } = examination;
    if (claim.status.phase !== 'Lost' || isTerminating(claim)) return [];
    const { volumeName } = claim.spec;
    const pods = podsOf(inventory, claim);
    const volume = { kind: 'PersistentVolume', name: volumeName };
    const found = inventory.volumes.get(volumeName);
    const attachments = isPresent(found) ? [] : volumeAttachmentsNaming(inventory, volume);
    return {
      code: 'BoundVolumeDeleted',
      object: volumeName ? volume : claim,
      onset: noEarlierThan(claim.metadata.creationTimestamp),
      message: `${describe(claim)} is Lost: its PV ${whereabouts(found)}. No new pod can use it. The disk itself may still exist.`,
      outlook: 'It will not clear by itself.',
      nextSteps: [rebindStep(examination, claim, ifPresent(found))],
      affected: [claim, ...pods],
      symptomOf: attachments.map((object) => attachmentFor(inventory, object)),
      blocks: pods.length > 0,
    };
  });

/** When the PV began to wait for its provisioner, if it does. */
export function reclaimOnset(inventory: Inventory, volume: PersistentVolume): Onset | undefined {
  const { metadata, status } = volume;
  if (volume.spec.persistentVolumeReclaimPolicy !== 'Delete') return undefined;
  const isReleased = status.phase === 'Released' || status.phase === 'Failed';
  const waits = isTerminating(volume)
    ? metadata.finalizers.some(isReclaimFinalizer) &&
      (isReleased || claimOf(inventory, volume) === 'absent')
    : isReleased;
  if (!waits) return undefined;
  const started = latest([metadata.deletionTimestamp, status.lastPhaseTransitionTime]);
  return started ? since(started) : noEarlierThan(metadata.creationTimestamp);
}

export const reclaimStuck: Check = (examination) => {
  const { inventory } = examination;
  return inventory.volumes.items.flatMap((volume) => {
    const onset = reclaimOnset(inventory, volume);
    if (!onset || !hasLasted(examination, onset.time)) return [];
    const attachments = volumeAttachmentsNaming(inventory, volume);
    // Before 1.29 nothing dates the release, but the end of its attachment may.
    const detachStart = latest(attachments.map(({ metadata }) => metadata.deletionTimestamp));
    const signs = attachments.map((object) =>
      lastSignOfUse(inventory, attachmentFor(inventory, object)),
    );
    if (!onset.exact && !hasLasted(examination, latest([detachStart, ...signs]))) return [];
    const isHeldByAttachment =
      isTerminating(volume) &&
      judgeFinalizers(inventory, volume).some(({ reason }) => reason === 'blocker');
    if (isHeldByAttachment) return [];
    const nodes = attachments.map(({ spec }) => spec.nodeName);
    const driver = diskOf(volume)?.driver;
    const reported = volume.status.message || eventsAbout(inventory, volume).at(-1)?.message;
    return {
      code: 'ReclaimStuck',
      object: volume,
      onset,
      message: sentences(
        `${describe(volume)} has the Delete policy and its claim is gone, but its disk has not been deleted.`,
        nodes.length > 0 && `The provisioner waits for it to detach from ${listed(nodes)}.`,
        reported && `Kubernetes reports: ${reported}`,
      ),
      outlook: 'The disk is deleted with all its data as soon as the provisioner can do it.',
      nextSteps: [
        ...nodes.map((node) => attachmentsStep(examination, node)),
        driver
          ? driverControllerStep(examination, driver, 'csi-provisioner')
          : {
              description:
                'Check that the provisioner that made this PV is running. Nothing deletes the storage of a PV that was made by hand.',
            },
      ],
      releases: [volume],
      affected: attachments,
      symptomOf: attachments.map((object) => attachmentFor(inventory, object)),
      blocks: true,
    };
  });
};

export const deletionBlockedByWebhook: Check = (examination) => {
  const { inventory, commands } = examination;
  const claimsIn = indexBy(inventory.claims.items, ({ metadata }) => metadata.namespace);
  return inventory.namespaces.items.filter(isTerminating).flatMap((namespace) => {
    const { name, deletionTimestamp } = namespace.metadata;
    const failure = namespace.status.conditions.find(
      ({ message }) => /\bwebhook\b/i.test(message) && /fail|denied/i.test(message),
    );
    const claims = claimsIn(name);
    if (!failure || claims.length === 0 || !hasLasted(examination, deletionTimestamp)) return [];
    return {
      code: 'DeletionBlockedByWebhook',
      object: namespace,
      onset: since(deletionTimestamp),
      message: `Namespace ${name} is Terminating with ${count(claims.length, 'claim')} left, and a webhook is in the way: ${failure.message}`,
      outlook:
        'Once the webhook answers, the claims are deleted, and with them the data of every PV that is not Retain.',
      nextSteps: [
        {
          description:
            'Repair the service behind that webhook, or delete its configuration if it was uninstalled.',
          command: commands.kubectl(
            'get',
            'validatingwebhookconfigurations,mutatingwebhookconfigurations',
          ),
        },
      ],
      affected: claims,
      releases: claims,
      blocks: true,
    };
  });
};
