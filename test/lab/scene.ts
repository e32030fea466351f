import { setTimeout as sleep } from 'node:timers/promises';
import type { LabApi } from './api.ts';
import { createBoundVolume } from './backend.ts';
import type { ControlPlane } from './control-plane.ts';
import * as build from './objects.ts';

export async function until<T>(what: string, check: () => Promise<T>, timeoutMs = 90_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(100);
  }
}

export function startStorageControllers(cluster: ControlPlane, flags: string[] = []) {
  return cluster.startControllers(
    ['attachdetach', 'pvc-protection', 'pv-protection', 'persistentvolume-binder'],
    // A claim is created before its PV, and the binder would call it Lost for 15 seconds.
    ['--pvclaimbinder-sync-period=300ms', ...flags],
  );
}

/**
 * Sets scenes in one namespace beside the real attach/detach controller and a running attacher.
 * It plays the kubelet, which needs a container runtime: node and pod status, and `volumesInUse`.
 */
export class Scene {
  readonly api: LabApi;
  readonly namespace: string;
  readonly driver: string;

  private constructor(api: LabApi, namespace: string, driver: string) {
    this.api = api;
    this.namespace = namespace;
    this.driver = driver;
  }

  static async open(api: LabApi, namespace: string, driver = build.DRIVER) {
    await api.send('POST', '/api/v1/namespaces', build.namespace(namespace), [409]);
    await api.send('POST', '/apis/storage.k8s.io/v1/csidrivers', build.csiDriver(driver), [409]);
    return new Scene(api, namespace, driver);
  }

  async node(name: string, options: any = {}) {
    await this.api.create(
      build.csiNode(name, { driver: this.driver, limit: options.limit, ...options.csiNode }),
    );
    return this.api.create(build.node(name, options));
  }

  volume(name: string, options: any = {}) {
    return createBoundVolume(this.api, name, {
      namespace: this.namespace,
      driver: this.driver,
      ...options,
    });
  }

  /** Left Pending, as before its volumes are mounted. */
  pod(name: string, nodeName: string | undefined, claims: string[], options: any = {}) {
    return this.api.create(
      build.pod(name, {
        namespace: this.namespace,
        nodeName,
        claims,
        phase: 'Pending',
        ...options,
      }),
    );
  }

  /** A claim, its PV, and a pod of the same name that runs with it mounted. */
  async app(name: string, nodeName: string, options: any = {}) {
    const { claim, volume } = await this.volume(options.claimName ?? name, options);
    const pod = await this.pod(name, nodeName, [claim.metadata.name], options.pod);
    return { claim, volume, pod, attachment: await this.mount(pod, volume) };
  }

  /** Waits for the controller to attach the volume, then starts the pod. */
  async mount(pod, volume) {
    const { nodeName } = pod.spec;
    const { driver, volumeHandle } = volume.spec.csi;
    const entry = build.uniqueName(volumeHandle, driver);
    await until(`${entry} on ${nodeName}`, async () => {
      const { status } = await this.api.get(build.node(nodeName));
      return status.volumesAttached?.some(({ name }) => name === entry);
    });
    await this.setInUse(nodeName, volume, true);
    await this.setPhase(pod, 'Running');
    return this.attachmentOf(volume, nodeName);
  }

  attachmentOf(volume, nodeName: string) {
    const { driver, volumeHandle: handle } = volume.spec.csi;
    return this.api.get(build.attachment(volume.metadata.name, nodeName, { driver, handle }));
  }

  async setInUse(nodeName: string, volume, inUse: boolean) {
    const entry = build.uniqueName(volume.spec.csi.volumeHandle, volume.spec.csi.driver);
    const node = await this.api.get(build.node(nodeName));
    const others = (node.status.volumesInUse ?? []).filter((each) => each !== entry);
    await this.api.patchStatus(node, { volumesInUse: inUse ? [...others, entry] : others });
  }

  setPhase(pod, phase: string) {
    return this.api.patchStatus(pod, build.pod('', { nodeName: pod.spec.nodeName, phase }).status);
  }

  setReady(nodeName: string, status: string) {
    const { conditions } = build.node(nodeName, { ready: status, since: build.timeAgo(0) }).status;
    return this.api.patchStatus(build.node(nodeName), { conditions });
  }

  /** As the kubelet ends a deleted pod. */
  remove(pod) {
    return this.api.delete(pod, { gracePeriodSeconds: 0 });
  }
}
