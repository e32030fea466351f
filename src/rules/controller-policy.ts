import { ifPresent } from '../inventory/collection.ts';
import { ageOf, derived, type Inventory, isAtLeast } from '../inventory/inventory.ts';
import { type Need, needIfReadable } from '../inventory/needs.ts';
import {
  type ControllerFlag,
  type ControllerPod,
  flagValues,
} from '../inventory/objects/controller-pod.ts';
import type { Lease } from '../inventory/objects/evidence.ts';
import { MINUTE } from '../text/duration.ts';
import { isLeaseFresh } from './nodes.ts';

/** Each controller's name and its older alias. */
export const CONTROLLERS = {
  attachDetach: ['persistentvolume-attach-detach-controller', 'attachdetach'],
  claimProtection: ['persistentvolumeclaim-protection-controller', 'pvc-protection'],
  volumeProtection: ['persistentvolume-protection-controller', 'pv-protection'],
} as const;
export type ControllerName = keyof typeof CONTROLLERS;

/** How kube-controller-manager is set up. Null is unknown: a hidden setting is never the default. */
export interface ControllerSettings {
  /** Null also when the replicas disagree, since any of them may come to lead. */
  readonly forceDetachOnTimeout: boolean | null;
  readonly enabled: Readonly<Record<ControllerName, boolean | null>>;
  /** Whether the controller notices, within a minute, an attachment that was deleted by hand. */
  readonly verifiesAttachments: boolean | null;
  readonly verbosity: number | null;
  readonly electsLeader: boolean | null;
}

interface ControllerPolicy extends ControllerSettings {
  readonly pods: readonly ControllerPod[];
  readonly lease: Lease | undefined;
  readonly leaderAlive: boolean | null;
}

export function controllerPolicyNeeds(): Need[] {
  return needIfReadable('controllerPods', 'leaderLeases');
}

function isFlagOn(pod: ControllerPod, flag: ControllerFlag, byDefault = false): boolean {
  const value = flagValues(pod, flag).at(-1);
  return value === undefined ? byDefault : /^(1|t|true)$/i.test(value);
}

/** IsControllerEnabled: the first mention decides, and otherwise `*` does. The flag accumulates. */
function isControllerEnabled(pod: ControllerPod, controller: ControllerName): boolean {
  const given = flagValues(pod, 'controllers').flatMap((value) => value.split(','));
  const names: readonly string[] = CONTROLLERS[controller];
  const mention = given.find((entry) => names.includes(entry.replace(/^-/, '')));
  return mention ? !mention.startsWith('-') : given.length === 0 || given.includes('*');
}

export function verbosityOf(pod: ControllerPod): number | null {
  const level = Number(flagValues(pod, 'v').at(-1) ?? 0);
  return Number.isInteger(level) ? level : null;
}

/** The settings that these replicas share. */
export function settingsOf(pods: readonly ControllerPod[]): ControllerSettings {
  const agreed = <T>(flag: ControllerFlag, read: (pod: ControllerPod) => T): T | null => {
    // `$(NAME)` and `$NAME` are filled in from the pod's environment, which is never read.
    if (pods.some((pod) => flagValues(pod, flag).some((value) => value.includes('$')))) return null;
    const [first, ...others] = new Set(pods.map(read));
    return first === undefined || others.length > 0 ? null : first;
  };
  const unless = (flag: ControllerFlag): boolean | null =>
    agreed(flag, (pod) => !isFlagOn(pod, flag));
  const runs = (controller: ControllerName): boolean | null =>
    agreed('controllers', (pod) => isControllerEnabled(pod, controller));
  return {
    forceDetachOnTimeout: unless('disable-force-detach-on-timeout'),
    enabled: {
      attachDetach: runs('attachDetach'),
      claimProtection: runs('claimProtection'),
      volumeProtection: runs('volumeProtection'),
    },
    verifiesAttachments: unless('disable-attach-detach-reconcile-sync'),
    verbosity: agreed('v', verbosityOf),
    electsLeader: agreed('leader-elect', (pod) => isFlagOn(pod, 'leader-elect', true)),
  };
}

export const controllerPolicy = derived((inventory: Inventory): ControllerPolicy => {
  const pods = inventory.controllerPods.items;
  const settings = settingsOf(pods);
  const elects = settings.electsLeader !== false;
  const lease = elects
    ? ifPresent(inventory.leaderLeases.get('kube-controller-manager', 'kube-system'))
    : undefined;
  return { ...settings, pods, lease, leaderAlive: lease ? isLeaseFresh(inventory, lease) : null };
});

/** Before 1.25, the six-minute timeout does not spare a Ready node. */
export function forceDetachSparesReadyNodes(inventory: Inventory): boolean {
  return isAtLeast(inventory, 25);
}

/** Why that controller is known not to be working, as a sentence. */
export function whyNotRunning(
  inventory: Inventory,
  controller: ControllerName,
): string | undefined {
  const { enabled, leaderAlive, lease } = controllerPolicy(inventory);
  if (enabled[controller] === false) {
    return `kube-controller-manager's --controllers flag turns off ${CONTROLLERS[controller][0]}.`;
  }
  // The lease lasts 15 s, and a slow reading of a large cluster can itself take longer.
  if (leaderAlive !== false || ageOf(inventory, lease?.spec.renewTime) <= MINUTE) return undefined;
  return `kube-controller-manager has no leader: its lease was last renewed ${lease?.spec.renewTime ? `at ${lease.spec.renewTime}` : 'at no recorded time'}.`;
}
