// One disk and everything around it, frozen at a moment of an incident, as plain objects.
import type { LabApi } from './api.ts';
import * as build from './objects.ts';

export const FOREIGN = 'example.com/hold';

export function terminating(object) {
  return { ...object, metadata: { ...object.metadata, deletionTimestamp: build.timeAgo(10) } };
}

export interface Stage {
  /** `cut-off` is not Ready, with a fresh Lease. */
  node?: 'ready' | 'dead' | 'cut-off' | 'gone';
  taints?: object[];
  /** `owned` by the pod. */
  claim?: 'live' | 'owned' | 'terminating' | 'gone';
  claimFinalizers?: string[];
  volume?: 'live' | 'terminating' | 'gone';
  volumeFinalizers?: string[];
  policy?: string;
  /** Replaces the CSI source. */
  source?: object;
  /** The policy of a second PV of the same disk, with no claim. */
  twin?: string;
  pod?: 'running' | 'pending' | 'terminating' | 'finished';
  podSpec?: object;
  attachment?: 'attached' | 'detaching';
  attachmentMetadata?: object;
  inUse?: boolean;
}

/** The node, claim and pod are named `id`, the PV `pv-ID`, and the disk `vol-ID`. */
export function stage(id: string, options: Stage) {
  const { node: health = 'ready', claim: claimState = 'live', policy = 'Retain' } = options;
  const handle = `vol-${id}`;
  const withUid = (object) => ({
    ...object,
    metadata: { ...object.metadata, uid: `${object.kind}-${object.metadata.name}` },
  });
  const unless = (state: string | undefined, object) =>
    state === undefined || state === 'gone'
      ? undefined
      : ['terminating', 'detaching'].includes(state)
        ? terminating(object)
        : object;

  const node = withUid(
    build.node(id, {
      ready: health === 'ready' ? 'True' : 'Unknown',
      attached: options.attachment === 'attached' ? [handle] : [],
      inUse: options.inUse ? [handle] : [],
      spec: { taints: options.taints },
    }),
  );
  const lease = build.lease(id, 'kube-node-lease', health === 'dead' ? 60 : 0, {
    leaseDurationSeconds: 1800,
  });
  const phase = { pending: 'Pending', finished: 'Succeeded' }[options.pod ?? ''] ?? 'Running';
  const pod = withUid(build.pod(id, { nodeName: id, claims: [id], phase, spec: options.podSpec }));
  const claim = withUid(
    build.claim(id, {
      metadata: {
        finalizers: options.claimFinalizers ?? [build.PVC_PROTECTION],
        ...(claimState === 'owned' && options.pod && build.ownedBy(pod)),
      },
    }),
  );
  const volume = withUid(
    build.volume(`pv-${id}`, {
      claim,
      policy,
      source: options.source,
      metadata: {
        finalizers: options.volumeFinalizers ?? [build.PV_PROTECTION],
        annotations: options.source ? {} : { 'pv.kubernetes.io/provisioned-by': build.DRIVER },
      },
      status: { phase: claimState === 'gone' ? 'Released' : 'Bound' },
    }),
  );
  const attachment = withUid(
    build.attachment(`pv-${id}`, id, { metadata: options.attachmentMetadata }),
  );
  const objects = [
    unless(health, node),
    unless(health, withUid(lease)),
    unless(options.pod, pod),
    unless(claimState, claim),
    unless(options.volume ?? 'live', volume),
    options.twin && withUid(build.volume(`twin-${id}`, { handle, policy: options.twin })),
    unless(options.attachment, attachment),
  ].filter(Boolean);
  return { id, handle, objects, node, lease, pod, claim, volume, attachment };
}

/** Creates the objects in order with real UIDs, and deletes those that are Terminating. */
export async function install(api: LabApi, objects: any[]) {
  const uids = new Map<string, string>();
  for (const object of objects) {
    const { uid, deletionTimestamp, ...metadata } = object.metadata;
    const linked = JSON.parse(JSON.stringify({ ...object, metadata }), (key, value) =>
      key === 'uid' ? (uids.get(value) ?? value) : value,
    );
    const created = await api.create(linked);
    uids.set(uid, created.metadata.uid);
    // Admission adds the protection finalizers.
    const { finalizers } = metadata;
    if (finalizers && String(created.metadata.finalizers) !== String(finalizers))
      await api.patch(object, { metadata: { finalizers } });
    if (deletionTimestamp) await api.delete(object);
  }
}

export async function installStage(api: LabApi, id: string, options: Stage) {
  const staged = stage(id, options);
  await install(api, staged.objects);
  return staged;
}
