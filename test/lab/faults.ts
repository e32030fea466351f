// Each fault beside its nearest healthy neighbour. Where a controller can make the state, it does.
import { createMachine, installClusterApi, machine, madeBy } from './cluster-api.ts';
import * as build from './objects.ts';
import { type Scene, until } from './scene.ts';

interface Context {
  a: string;
  b: string;
  name: string;
  attacher: any;
}

export interface Fault {
  /** The code and severity that the broken state must give, and nothing else. */
  code: string;
  severity: string;
  /** Sets the healthy neighbour up on the nodes `a` and `b`, and returns how to break it. */
  stage(scene: Scene, context: Context): Promise<() => Promise<any>>;
  /** The overrides that the printed commands ask for on the way. */
  overrides?: string[];
  /** Where the commands cannot clear it: words of the step that is left to a person, and that deed. */
  byHand?: [step: string, act: (scene: Scene, context: Context) => Promise<unknown>];
}

const SAME_DISK = { handle: 'vol-restored' };
const warningEvent = (pod, reason: string, message: string) => ({
  apiVersion: 'v1',
  kind: 'Event',
  metadata: { name: `${pod.metadata.name}.1`, namespace: pod.metadata.namespace },
  involvedObject: {
    kind: 'Pod',
    name: pod.metadata.name,
    namespace: pod.metadata.namespace,
    uid: pod.metadata.uid,
  },
  type: 'Warning',
  reason,
  message,
  firstTimestamp: build.timeAgo(5),
  lastTimestamp: build.timeAgo(0),
});

/** Ends the pod and its mount, and waits for the controller to ask for the detach. */
async function release(scene: Scene, { pod, volume }) {
  await scene.remove(pod);
  await scene.setInUse(pod.spec.nodeName, volume, false);
  return () => scene.attachmentOf(volume, pod.spec.nodeName);
}

const attacherFinalizer = ({ driver }: Scene) => `external-attacher/${driver.replaceAll('.', '-')}`;
const podOf = ({ namespace }: Scene, name: string) => build.pod(name, { namespace });
const claimOf = ({ namespace }: Scene, name: string) => build.claim(name, { namespace });
const mendAttach = async (_: Scene, { name, attacher }: Context) =>
  attacher.errors.attach.delete(`pv-${name}`);
const unmount = (scene: Scene, { a }: Context) =>
  scene.api.patchStatus(build.node(a), { volumesInUse: [] });

async function stopPod(scene: Scene, context: Context) {
  await scene.remove(podOf(scene, context.name));
  await unmount(scene, context);
}

async function register(scene: Scene, nodeName: string, options = {}) {
  await scene.api.delete(build.csiNode(nodeName));
  await scene.api.create(build.csiNode(nodeName, { driver: scene.driver, ...options }));
}

/** Its claimRef has the claim's UID only if that claim exists. */
async function createVolumeAgain(scene: Scene, name: string) {
  const claim = (await scene.api.get(claimOf(scene, name))) ?? claimOf(scene, name);
  await scene.api.create({
    ...build.volume(`pv-${name}`, { driver: scene.driver, claim }),
    status: undefined,
  });
}

/** Each function that breaks a scene returns the object that the finding must be about. */
export const FAULTS: Record<string, Fault> = {
  'node-down': {
    code: 'NodeDownHoldsVolume',
    severity: 'error',
    overrides: ['--powered-off node-down-a'],
    async stage(scene, { a, b, name }) {
      await scene.setReady(b, 'Unknown');
      const apps = [await scene.app(`${name}-0`, a), await scene.app(`${name}-1`, a)];
      return async () => {
        await scene.setReady(b, 'True');
        for (const { pod, claim } of apps) {
          await scene.api.delete(pod);
          await scene.pod(`${pod.metadata.name}-new`, b, [claim.metadata.name]);
        }
        return scene.setReady(a, 'Unknown');
      };
    },
  },
  'multi-attach': {
    code: 'MultiAttachConflict',
    severity: 'error',
    byHand: ['stop the other', (scene) => scene.remove(podOf(scene, 'rival'))],
    async stage(scene, { a, b, name }) {
      const { volume } = await scene.app(name, a);
      await scene.pod('same-node', a, [name], { phase: 'Running' });
      for (const mode of ['ReadWriteMany', 'ReadOnlyMany']) {
        const shared = await scene.app(`${name}-${mode.toLowerCase()}`, a, { modes: [mode] });
        await scene.mount(
          await scene.pod(mode.toLowerCase(), b, [shared.claim.metadata.name]),
          shared.volume,
        );
      }
      return () => scene.pod('rival', b, [name]).then(() => volume);
    },
  },
  'node-gone': {
    code: 'AttachmentNodeGone',
    severity: 'warning',
    overrides: ['--powered-off node-gone-a'],
    async stage(scene, { a, name }) {
      const { pod, attachment } = await scene.app(name, a);
      return async () => {
        await scene.api.delete(build.node(a));
        await scene.remove(pod);
        return attachment;
      };
    },
  },
  'attach-failed': {
    code: 'AttachFailed',
    severity: 'error',
    byHand: ['Check in the backend that the disk exists', mendAttach],
    async stage(scene, { a, name, attacher }) {
      const { pod } = await scene.app(`${name}-ok`, a);
      await scene.api.create(
        warningEvent(pod, 'FailedAttachVolume', 'It failed once, then worked'),
      );
      return async () => {
        const { volume } = await scene.volume(name);
        attacher.errors.attach.set(`pv-${name}`, 'InvalidVolume.NotFound');
        await scene.pod(name, a, [name]);
        await until(
          'the error',
          async () => (await scene.attachmentOf(volume, a))?.status.attachError,
        );
        return scene.attachmentOf(volume, a);
      };
    },
  },
  'detach-failed': {
    code: 'DetachFailed',
    severity: 'error',
    overrides: ['--backend-detached'],
    async stage(scene, { a, name, attacher }) {
      const app = await scene.app(name, a, { policy: 'Delete' });
      return async () => {
        attacher.errors.detach.set(`pv-${name}`, 'context deadline exceeded');
        const current = await release(scene, app);
        // The PV that waits to be reclaimed is a symptom, and must fold into this finding.
        await scene.api.delete(app.claim);
        await until(
          'the release',
          async () => (await scene.api.get(app.volume)).status.phase !== 'Bound',
        );
        await until('the error', async () => (await current()).status.detachError);
        return app.attachment;
      };
    },
  },
  'claim-in-use': {
    code: 'ClaimHeldByPod',
    severity: 'critical',
    async stage(scene, { a, name }) {
      const { claim } = await scene.app(name, a, { policy: 'Delete' });
      return () => scene.api.delete(claim);
    },
  },
  'claim-of-job': {
    code: 'ClaimHeldByPod',
    severity: 'error',
    async stage(scene, { a, name }) {
      const { claim } = await scene.volume(name, {
        policy: 'Delete',
        source: { nfs: { server: 'nas', path: '/' } },
      });
      await scene.pod(name, a, [name], { phase: 'Succeeded' });
      return () => scene.api.delete(claim);
    },
  },
  'stale-finalizer': {
    code: 'StaleFinalizer',
    severity: 'error',
    async stage(scene, { name }) {
      const finalizers = [build.PV_PROTECTION, attacherFinalizer(scene)];
      const volume = await scene.api.create(
        build.volume(`pv-${name}`, { driver: scene.driver, metadata: { finalizers } }),
      );
      return () => scene.api.delete(volume);
    },
  },
  'driver-missing': {
    code: 'DriverNotOnNode',
    severity: 'error',
    byHand: ['Find the node plugin', (scene, { name }) => register(scene, `${name}-windows`)],
    async stage(scene, { name }) {
      await scene.node(`${name}-windows`, { csiNode: { drivers: [] } });
      await scene.pod('no-volumes', `${name}-windows`, [], { phase: 'Running' });
      return async () => {
        await scene.volume(name);
        await scene.pod(name, `${name}-windows`, [name]);
        return build.node(`${name}-windows`);
      };
    },
  },
  silent: {
    code: 'AttacherNotResponding',
    severity: 'error',
    byHand: [
      'Check that the controller pod',
      async (scene, { attacher }) => attacher.uninstalled.delete(scene.driver),
    ],
    async stage(scene, { a, b, name, attacher }) {
      attacher.uninstalled.add(scene.driver);
      return async () => {
        for (const nodeName of [a, b]) {
          const { volume } = await scene.volume(`${name}-${nodeName}`);
          await scene.pod(nodeName, nodeName, [`${name}-${nodeName}`]);
          await until('the request', () => scene.attachmentOf(volume, nodeName));
        }
        return build.csiDriver(scene.driver);
      };
    },
  },
  'unmount-stuck': {
    code: 'UnmountStuck',
    severity: 'error',
    byHand: ['end whatever keeps the mount busy', unmount],
    async stage(scene, { a, b, name }) {
      const { pod, attachment } = await scene.app(name, a);
      return async () => {
        await scene.remove(pod);
        await scene.pod(name, b, [name]);
        return attachment;
      };
    },
  },
  orphaned: {
    code: 'AttachmentOrphaned',
    severity: 'warning',
    async stage(scene, { a, name }) {
      await scene.volume(name);
      return () => scene.api.create(build.attachment(`pv-${name}`, a, { driver: scene.driver }));
    },
  },
  limit: {
    code: 'AttachLimitReached',
    severity: 'error',
    byHand: [
      'If the limit is wrong',
      (scene, { name }) => register(scene, `${name}-full`, { limit: 2 }),
    ],
    async stage(scene, { name }) {
      const node = await scene.node(`${name}-full`, {
        limit: 1,
        metadata: { labels: { pool: name } },
      });
      await scene.app(name, `${name}-full`);
      return async () => {
        await scene.volume(`${name}-more`);
        const pod = await scene.pod('one-more', undefined, [`${name}-more`], {
          spec: { nodeSelector: { pool: name } },
        });
        const refusal = async () => (await scene.api.get(pod)).status.conditions?.[0]?.message;
        await until('the refusal', async () => (await refusal())?.includes('max volume count'));
        return node;
      };
    },
  },
  exhausted: {
    code: 'AttachLimitReached',
    severity: 'error',
    byHand: ['Move pods', stopPod],
    async stage(scene, { a, name, attacher }) {
      return async () => {
        const { volume } = await scene.volume(name);
        attacher.errors.attach.set(
          `pv-${name}`,
          'rpc error: code = ResourceExhausted desc = Attachment limit exceeded',
        );
        await scene.pod(name, a, [name]);
        await until(
          'the error',
          async () => (await scene.attachmentOf(volume, a))?.status.attachError,
        );
        // A kubelet reports a volume in use before it is attached.
        await scene.setInUse(a, volume, true);
        return build.node(a);
      };
    },
  },
  'volume-gone': {
    code: 'AttachmentVolumeGone',
    severity: 'error',
    overrides: ['--backend-detached'],
    byHand: ['create the PV again', (scene, { name }) => createVolumeAgain(scene, name)],
    async stage(scene, { a, name }) {
      const { claim, volume, attachment } = await scene.app(name, a);
      return async () => {
        await scene.api.delete(volume);
        await scene.api.patch(volume, { metadata: { finalizers: null } });
        await until(
          'the lost claim',
          async () => (await scene.api.get(claim)).status.phase === 'Lost',
        );
        return attachment;
      };
    },
  },
  'volume-held': {
    code: 'VolumeHeldByAttachment',
    severity: 'error',
    async stage(scene, { a, name }) {
      const finalizers = [build.PV_PROTECTION, attacherFinalizer(scene)];
      const { claim, volume } = await scene.app(name, a, { metadata: { finalizers } });
      return async () => {
        await scene.api.delete(claim);
        await scene.api.patch(claim, { metadata: { finalizers: null } });
        return scene.api.delete(volume);
      };
    },
  },
  machine: {
    code: 'MachineWaitingForDetach',
    severity: 'error',
    byHand: [
      'See what holds the Machine',
      async (scene, context) => {
        // As Cluster API does when the wait is over.
        await scene.api.patch(machine(context.name, ''), { metadata: { finalizers: null } });
      },
    ],
    async stage(scene, { name }) {
      await installClusterApi(scene.api, 'v1beta2');
      await scene.node(`${name}-node`, madeBy(name));
      await scene.app(name, `${name}-node`);
      return () =>
        createMachine(scene.api, machine(name, `${name}-node`, { since: build.timeAgo(5) }));
    },
  },
  'bound-deleted': {
    code: 'BoundVolumeDeleted',
    severity: 'error',
    byHand: [
      'In a planned stop',
      async (scene, context) => {
        const { name } = context;
        await stopPod(scene, context);
        await scene.api.delete(claimOf(scene, name));
        await until('the PV to go', async () => !(await scene.api.get(build.volume(`pv-${name}`))));
        await createVolumeAgain(scene, name);
        const claim = build.claim(name, {
          namespace: scene.namespace,
          metadata: { annotations: {} },
        });
        await scene.api.create({ ...claim, status: undefined });
      },
    ],
    async stage(scene, { a, name }) {
      const { volume } = await scene.app(name, a);
      return () => scene.api.delete(volume);
    },
  },
  lost: {
    code: 'BoundVolumeDeleted',
    severity: 'warning',
    async stage(scene, { name }) {
      const { claim, volume } = await scene.volume(name);
      return async () => {
        await scene.api.patch(volume, { spec: { claimRef: { uid: null } } });
        await until(
          'the lost claim',
          async () => (await scene.api.get(claim)).status.phase === 'Lost',
        );
        return volume;
      };
    },
  },
  pulled: {
    code: 'DetachedWhileMounted',
    severity: 'critical',
    byHand: ['Stop pod/pulled', stopPod],
    async stage(scene, { a, name }) {
      const { volume, attachment } = await scene.app(name, a);
      return async () => {
        await scene.api.delete(attachment);
        await until('the detach', async () => !(await scene.attachmentOf(volume, a)));
        return volume;
      };
    },
  },
  'no-device': {
    code: 'DeviceMissing',
    severity: 'error',
    async stage(scene, { a, name }) {
      const { pod, attachment } = await scene.app(name, a);
      const message = `MountVolume.MountDevice failed for volume "pv-${name}" : Failed to find device path /dev/xvdba`;
      await scene.api.create(warningEvent(pod, 'FailedMount', message));
      return () => scene.setPhase(pod, 'Pending').then(() => attachment);
    },
  },
  replaced: {
    code: 'NodeReplaced',
    severity: 'warning',
    async stage(scene, { a, name }) {
      const { attachment } = await scene.app(name, a);
      await scene.api.patch(attachment, {
        metadata: { annotations: { 'csi.alpha.kubernetes.io/node-id': `i-${a}` } },
      });
      return async () => {
        await scene.api.delete(build.csiNode(a));
        await scene.api.create(build.csiNode(a, { driver: scene.driver, nodeID: 'i-new' }));
        return attachment;
      };
    },
  },
  drift: {
    code: 'NodeStatusDrift',
    severity: 'warning',
    byHand: ['has the disk mounted', unmount],
    async stage(scene, { a, name }) {
      const { pod, volume, attachment } = await scene.app(name, a);
      return async () => {
        await scene.remove(pod);
        await scene.api.delete(attachment);
        await until('the detach', async () => !(await scene.attachmentOf(volume, a)));
        return build.node(a);
      };
    },
  },
  reclaim: {
    code: 'ReclaimStuck',
    severity: 'error',
    async stage(scene, { name }) {
      const released = async ({ claim, volume }) => {
        await scene.api.delete(claim);
        await until(
          'the release',
          async () => (await scene.api.get(volume)).status.phase !== 'Bound',
        );
        return volume;
      };
      await released(await scene.volume(`${name}-retained`));
      const doomed = await scene.volume(name, { policy: 'Delete' });
      return () => released(doomed);
    },
  },
  cloned: {
    code: 'ClaimHeldByCopy',
    severity: 'error',
    byHand: ['Delete it if it is not wanted', (scene) => scene.api.delete(claimOf(scene, 'copy'))],
    async stage(scene, { name }) {
      const finalizers = ['provisioner.storage.kubernetes.io/cloning-protection'];
      const { claim } = await scene.volume(name, { claim: { metadata: { finalizers } } });
      const spec = { storageClassName: name, dataSource: { kind: 'PersistentVolumeClaim', name } };
      await scene.api.create(
        build.claim('copy', { namespace: scene.namespace, volumeName: null, spec }),
      );
      return () => scene.api.delete(claim);
    },
  },
  foreign: {
    code: 'UnknownFinalizer',
    severity: 'error',
    overrides: ['--finalizer cns.vmware.com/pvc-protection --owner-gone'],
    async stage(scene, { name }) {
      const { claim } = await scene.volume(name, {
        claim: { metadata: { finalizers: ['cns.vmware.com/pvc-protection'] } },
      });
      return () => scene.api.delete(claim);
    },
  },
  unmanaged: {
    code: 'NodeNotControllerManaged',
    severity: 'error',
    byHand: [
      'Restart the kubelet',
      (scene, { name }) =>
        scene.api.patch(build.node(`${name}-old`), {
          metadata: build.node(`${name}-old`).metadata,
        }),
    ],
    async stage(scene, { name }) {
      const node = await scene.node(`${name}-old`, { managed: false });
      await scene.volume(`${name}-nfs`, { source: { nfs: { server: 'nas', path: '/' } } });
      await scene.pod('nfs', `${name}-old`, [`${name}-nfs`], { phase: 'Running' });
      return async () => {
        await scene.volume(name);
        await scene.pod(name, `${name}-old`, [name]);
        return node;
      };
    },
  },
  twins: {
    code: 'DuplicateNodeID',
    severity: 'warning',
    byHand: ['finds its ID', (scene, { name }) => register(scene, `${name}-clone`)],
    async stage(scene, { a, name }) {
      return () =>
        scene.node(`${name}-clone`, { csiNode: { nodeID: `i-${a}` } }).then(() => build.node(a));
    },
  },
  restored: {
    code: 'SharedVolumeHandle',
    severity: 'critical',
    byHand: [
      'give the other a copy',
      async (scene, { name }) => {
        await scene.api.delete(claimOf(scene, `${name}-again`));
        await scene.api.delete(build.volume(`pv-${name}-again`));
      },
    ],
    async stage(scene, { a, b, name }) {
      const share = { handle: 'fs-1', modes: ['ReadWriteMany'] };
      await scene.app(`${name}-share-1`, a, share);
      await scene.app(`${name}-share-2`, b, share);
      await scene.volume(name, SAME_DISK);
      return async () =>
        (await scene.volume(`${name}-again`, { ...SAME_DISK, policy: 'Delete' })).volume;
    },
  },
  'no-node': {
    code: 'NoNodeForVolume',
    severity: 'error',
    byHand: [
      'uncordon',
      (scene, { a }) => scene.api.patch(build.node(a), { spec: { unschedulable: false } }),
    ],
    async stage(scene, { a, name }) {
      const matchFields = [{ key: 'metadata.name', operator: 'In', values: [a] }];
      const { volume } = await scene.volume(name, {
        spec: { nodeAffinity: { required: { nodeSelectorTerms: [{ matchFields }] } } },
      });
      await scene.pod(name, undefined, [name], { spec: { schedulerName: 'slow' } });
      return () =>
        scene.api.patch(build.node(a), { spec: { unschedulable: true } }).then(() => volume);
    },
  },
  tainted: {
    code: 'OutOfServiceTaintLeft',
    severity: 'warning',
    async stage(scene, { a }) {
      await scene.setReady(a, 'Unknown');
      await scene.api.patch(build.node(a), { spec: { taints: [build.OUT_OF_SERVICE_TAINT] } });
      return () => scene.setReady(a, 'True');
    },
  },
  webhook: {
    code: 'DeletionBlockedByWebhook',
    severity: 'error',
    byHand: [
      'delete its configuration',
      (scene, { name }) =>
        scene.api.send(
          'DELETE',
          `/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/${name}`,
        ),
    ],
    async stage(scene, { name }) {
      await scene.volume(name, { policy: 'Delete' });
      const { api, namespace } = scene;
      // The Service does not exist, so the API server fails the call without opening a connection.
      await api.create({
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: { name },
        webhooks: [
          {
            name: 'uninstalled.example.com',
            admissionReviewVersions: ['v1'],
            sideEffects: 'None',
            clientConfig: { service: { namespace, name: 'uninstalled' } },
            namespaceSelector: { matchLabels: { guarded: 'yes' } },
            rules: [
              {
                apiGroups: [''],
                apiVersions: ['v1'],
                operations: ['DELETE'],
                resources: ['persistentvolumeclaims'],
              },
            ],
          },
        ],
      });
      await api.patch(build.namespace(namespace), { metadata: { labels: { guarded: 'yes' } } });
      return async () => {
        await api.delete(build.namespace(namespace));
        return until('the condition', async () => {
          const current = await api.get(build.namespace(namespace));
          return JSON.stringify(current.status).includes('webhook') && current;
        });
      };
    },
  },
};

/** The healthy states that are no fault's near neighbour. */
export async function stageOtherHealthyStates(scene: Scene) {
  const { api, namespace } = scene;
  const FILES = 'files.example.com';
  await api.create(build.csiDriver(FILES, false));
  await api.create(build.storageClass('lazy', scene.driver));
  const drivers = [scene.driver, FILES, 'ebs.csi.aws.com'].map((name) => ({
    name,
    nodeID: 'i-healthy',
  }));
  const annotations = { 'storage.alpha.kubernetes.io/migrated-plugins': 'kubernetes.io/aws-ebs' };
  await scene.node('healthy', { csiNode: { drivers, metadata: { annotations } } });
  await api.create(build.node('virtual', { managed: false }));

  await scene.volume('files', { driver: FILES });
  await scene.volume('iscsi', {
    source: { iscsi: { targetPortal: 'san:3260', iqn: 'iqn.2001-04.com.example:a', lun: 0 } },
  });
  await scene.volume('migrated', {
    source: { awsElasticBlockStore: { volumeID: 'aws://us-east-1a/vol-0aaa' } },
  });
  const volumes = [{ awsElasticBlockStore: { volumeID: 'vol-0bbb' } }];
  const pod = await scene.pod('old-style', 'healthy', ['files', 'iscsi', 'migrated'], { volumes });
  await scene.pod('virtual', 'virtual', ['files'], { phase: 'Running' });
  const listed = await until('three attachments', async () => {
    const { volumesAttached = [] } = (await api.get(build.node('healthy'))).status;
    return volumesAttached.length === 3 && volumesAttached;
  });
  await api.patchStatus(build.node('healthy'), { volumesInUse: listed.map(({ name }) => name) });
  await scene.setPhase(pod, 'Running');

  await api.create(
    build.claim('lazy', { namespace, volumeName: null, spec: { storageClassName: 'lazy' } }),
  );
  await scene.pod('unscheduled', undefined, ['lazy'], { spec: { schedulerName: 'slow' } });

  const schema = {
    openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  await api.create({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'volumeattachments.longhorn.io' },
    spec: {
      group: 'longhorn.io',
      scope: 'Namespaced',
      names: { kind: 'VolumeAttachment', plural: 'volumeattachments' },
      versions: [{ name: 'v1beta2', served: true, storage: true, schema }],
    },
  });
  const path = `/apis/longhorn.io/v1beta2/namespaces/${namespace}/volumeattachments`;
  const own = {
    apiVersion: 'longhorn.io/v1beta2',
    kind: 'VolumeAttachment',
    metadata: { name: 'own', finalizers: ['longhorn.io/own'] },
  };
  await until("Longhorn's kind", () => api.send('POST', path, own, [404]));
  await api.send('DELETE', `${path}/own`);
}
