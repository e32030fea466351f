import { setTimeout as sleep } from 'node:timers/promises';
import type { LabApi } from './api.ts';
import * as build from './objects.ts';

const ATTACHMENTS = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };

/** Creates a claim and its PV `pv-NAME`, bound to each other. The handle is `vol-NAME`. */
export async function createBoundVolume(api: LabApi, name: string, options: any = {}) {
  const { namespace, modes } = options;
  const claim = await api.create(build.claim(name, { namespace, modes, ...options.claim }));
  const volume = await api.create(build.volume(`pv-${name}`, { ...options, claim }));
  return { claim, volume };
}

/**
 * A stand-in for external-attacher and the storage behind it, which cannot run here. It writes what
 * that sidecar writes. Set an error under a PV's name to make its attach or detach fail.
 * Add a driver to `uninstalled` to have its attachments ignored.
 */
export function startAttacher(api: LabApi) {
  const errors = { attach: new Map<string, string>(), detach: new Map<string, string>() };
  const uninstalled = new Set<string>();

  async function sync(attachment) {
    const { metadata, spec, status } = attachment;
    if (uninstalled.has(spec.attacher)) return;
    const finalizer = `external-attacher/${spec.attacher.replaceAll('.', '-')}`;
    const finalizers: string[] = metadata.finalizers ?? [];
    const volumeName = spec.source.persistentVolumeName;
    const setFinalizers = (list: string[]) =>
      api.patch(attachment, {
        metadata: { resourceVersion: metadata.resourceVersion, finalizers: list },
      });
    const fail = (field: string, message: string) =>
      status[field]?.message === message ||
      api.patchStatus(attachment, { [field]: { message, time: build.timeAgo(0) } });

    if (metadata.deletionTimestamp) {
      if (!finalizers.includes(finalizer)) return;
      const volumeIsGone = volumeName && !(await api.get(build.volume(volumeName)));
      const error = volumeIsGone
        ? `persistentvolume "${volumeName}" not found`
        : errors.detach.get(volumeName);
      await (error
        ? fail('detachError', error)
        : setFinalizers(finalizers.filter((name) => name !== finalizer)));
    } else if (!status.attached) {
      if (!finalizers.includes(finalizer)) await setFinalizers([...finalizers, finalizer]);
      const error = errors.attach.get(volumeName);
      await (error
        ? fail('attachError', error)
        : api.patchStatus(attachment, { attached: true, attachError: null }));
    }
  }

  const stop = keepSyncing(async () => Promise.all((await api.list(ATTACHMENTS)).map(sync)));
  return { errors, uninstalled, stop };
}

/**
 * A stand-in for external-provisioner: it deletes the disk of a Released PV with the Delete policy,
 * unless an attachment names that PV. `deleted` holds the handles of the disks that it destroyed.
 */
export function startProvisioner(api: LabApi) {
  const deleted = new Set<string>();

  async function sync(volume, attachments) {
    const { metadata, spec, status } = volume;
    const finalizers: string[] = metadata.finalizers ?? [];
    if (spec.csi?.driver !== build.DRIVER) return;
    const protects = finalizers.includes(build.PROVISIONER_FINALIZER);
    const release = () =>
      api.patch(volume, {
        metadata: {
          finalizers: finalizers.filter((name) => name !== build.PROVISIONER_FINALIZER),
          resourceVersion: metadata.resourceVersion,
        },
      });
    if (spec.persistentVolumeReclaimPolicy !== 'Delete') return protects && release();
    const isAttached = attachments.some(
      (each) => each.spec.source.persistentVolumeName === metadata.name,
    );
    if (status.phase !== 'Released' || isAttached) return;
    if (metadata.deletionTimestamp && !protects) return;
    deleted.add(spec.csi.volumeHandle);
    return metadata.deletionTimestamp ? release() : api.delete(volume);
  }

  const stop = keepSyncing(async () => {
    const attachments = await api.list(ATTACHMENTS);
    const volumes = await api.list(build.volume(''));
    await Promise.all(volumes.map((volume) => sync(volume, attachments)));
  });
  return { deleted, stop };
}

/** Returns how to stop it. Like a sidecar, it loses a race now and then and tries again. */
function keepSyncing(sync: () => Promise<unknown>) {
  let running = true;
  const loop = (async () => {
    while (running) {
      await sync().catch(() => {});
      await sleep(150);
    }
  })();
  return async () => {
    running = false;
    await loop;
  };
}
