import type { Inventory } from '../inventory/inventory.ts';
import type { PersistentVolume } from '../inventory/objects/storage.ts';
import { commandWords, describeAll, type Subject, typedName } from '../inventory/reference.ts';
import type { Commands } from '../text/commands.ts';
import { agree } from '../text/grammar.ts';
import type { Step } from '../text/step.ts';

/** What writing a next step needs. */
export interface Advisor {
  readonly inventory: Inventory;
  readonly commands: Commands;
}

export function enableManagementSteps(): Step[] {
  return [
    {
      description:
        "Set enableControllerAttachDetach: true in the kubelet's config, and drop any " +
        '--enable-controller-attach-detach=false flag. On OpenShift 3, set ' +
        'enable-controller-attach-detach to ["true"] under kubeletArguments in node-config.yaml.',
    },
    {
      description:
        'Restart the kubelet, which then annotates its node. Adding the annotation by hand is not ' +
        'enough: the kubelet obeys its config.',
    },
  ];
}

export function retainCommand({ commands }: Advisor, volumes: readonly PersistentVolume[]): string {
  const patch = '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}';
  return commands.kubectl('patch', ...volumes.map(typedName), '-p', patch);
}

export function retainStep(advisor: Advisor, volume: PersistentVolume, description: string): Step {
  return { description, command: retainCommand(advisor, [volume]) };
}

export function saveStep({ commands }: Advisor, volumes: readonly PersistentVolume[]): Step {
  return {
    description: `Save what this prints: ${describeAll(volumes)} ${agree(volumes, 'is Terminating, and is the only record of its disk', 'are Terminating, and are the only record of their disks')}.`,
    command: commands.kubectl('get', ...volumes.map(typedName), '-o', 'yaml'),
  };
}

export function attachmentsStep({ commands }: Advisor, nodeName: string): Step {
  return {
    description: `See what keeps the disk attached to ${nodeName}, and resolve that.`,
    command: commands.doctor('attachments', '--node', nodeName),
  };
}

export function repairStep(
  { commands }: Advisor,
  repair: string,
  subject: Subject,
  description: string,
): Step {
  return { description, command: commands.doctor(repair, ...commandWords(subject)) };
}

export function driverControllerStep({ commands }: Advisor, driver: string, sidecar: string): Step {
  return {
    description: `Check that the controller pod of ${driver} is running, and read the log of its ${sidecar} container.`,
    command: commands.kubectl('get', 'deployments,statefulsets', '-A', '-o', 'wide'),
  };
}

export function podsOnNodeCommand({ commands }: Advisor, nodeName: string): string {
  return commands.kubectl('get', 'pods', '-A', '--field-selector', `spec.nodeName=${nodeName}`);
}

export function recoverNodeSteps({ commands }: Advisor, nodeName: string): Step[] {
  return [
    {
      description: `Confirm outside Kubernetes that the machine behind ${nodeName} is powered off. If it is only cut off, it may still be writing: bring it back or power it off.`,
    },
    {
      description: 'Free its volumes. This shows its plan and asks first.',
      command: commands.doctor('recover-node', nodeName),
    },
  ];
}

export function controllerStep({ commands }: Advisor): Step {
  return {
    description:
      'Check that kube-controller-manager is running with its storage controllers enabled.',
    command: commands.doctor('controller'),
  };
}

/** Shows which controller added each of the object's finalizers. */
export function fieldOwnersCommand(commands: Commands, subject: Subject): string {
  return commands.kubectl('get', ...commandWords(subject), '-o', 'yaml', '--show-managed-fields');
}
