import { describe, expect, test } from 'vitest';
import { limitRows } from '../../src/reports/limits.ts';
import { classifyError } from '../../src/rules/driver-errors.ts';
import * as build from '../lab/objects.ts';
import { bound, codesOf, created, deleted, findingsOf, inventoryOf, stamped } from './inventory.ts';

const { attachment, csiNode, node, pod, timeAgo } = build;
const holder = (options = {}) => node('a', { attached: ['vol-x'], ...options });
const user = (options = {}) => pod('user', { nodeName: 'a', claims: ['x'], ...options });
const attached = attachment('pv-x', 'a');
const event = (about, reason, age, message = '') => {
  const { kind, metadata } = stamped(about);
  return {
    kind: 'Event',
    metadata: { name: `${metadata.name}.${reason}`, namespace: 'default' },
    involvedObject: { kind, name: metadata.name, uid: metadata.uid },
    reason,
    message,
    source: { host: 'a' },
    firstTimestamp: timeAgo(30),
    lastTimestamp: timeAgo(age),
  };
};
const released = (status = {}) =>
  build.volume('pv-x', {
    claim: stamped(build.claim('x')),
    policy: 'Delete',
    status: { phase: 'Released', ...status },
  });
const plugin = (age) =>
  pod('plugin', {
    nodeName: 'a',
    metadata: {
      ...created(age).metadata,
      ...build.ownedBy({ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name: 'csi' } }),
    },
  });
const noDriver = [csiNode('a', { drivers: [] }), bound('x'), attached];

test.each<[string, string, (age: number) => any[]]>([
  [
    'a deleted claim whose pod has a long grace period',
    'ClaimHeldByPod',
    (age) => [node('a'), bound('x', { claim: deleted(30) }), user(deleted(age))],
  ],
  [
    'an unmount after its namespace, and so its Events, went',
    'UnmountStuck',
    (age) => [holder(), released({ lastPhaseTransitionTime: timeAgo(age) }), attached],
  ],
  [
    'an unmount in a Terminating namespace, which takes no Event',
    'UnmountStuck',
    (age) => [
      holder(),
      bound('x'),
      attached,
      { kind: 'Namespace', metadata: { name: 'default', ...deleted(age).metadata } },
    ],
  ],
  [
    'an unmount beside a pod that finished long ago',
    'UnmountStuck',
    (age) => [
      holder(),
      bound('x'),
      attached,
      user({ phase: 'Succeeded', state: { terminated: { finishedAt: timeAgo(50) } } }),
      event(pod('gone'), 'Killing', age),
    ],
  ],
  [
    'a detach that ended between two lists',
    'NodeStatusDrift',
    (age) => [holder({ inUse: [] }), bound('x'), event(pod('gone'), 'Killing', age)],
  ],
  [
    'a slow attach that the controller has yet to notice',
    'NodeStatusDrift',
    (age) => [
      node('a'),
      bound('x'),
      attached,
      user({ phase: 'Pending' }),
      event(user(), 'FailedAttachVolume', age),
    ],
  ],
  [
    'a node that has just rebooted',
    'DriverNotOnNode',
    (age) => [holder({ since: timeAgo(age) }), ...noDriver, user({ phase: 'Pending' })],
  ],
  [
    'an upgrade of the node plugin',
    'DriverNotOnNode',
    (age) => [holder(), ...noDriver, user(), plugin(age)],
  ],
  [
    'a reclaim on a version that does not date the release',
    'AttacherNotResponding',
    (age) => [node('a'), released(), attachment('pv-x', 'a', deleted(age))],
  ],
])('%s is a finding only once it has lasted', (_, code, state) => {
  expect(codesOf(state(1))).toEqual([]);
  expect(codesOf(state(5))).toEqual([code]);
});

test("a neighbour's restarts do not hide a stuck unmount", () => {
  const neighbour = pod('neighbour', { nodeName: 'a' });

  expect(
    codesOf([holder(), bound('x'), attached, neighbour, event(neighbour, 'Killing', 0)]),
  ).toEqual(['UnmountStuck']);
});

test('a pod whose stop was missed between two lists is not losing writes', () => {
  const objects = [node('a'), bound('x'), user(deleted(0)), attachment('pv-x', 'a', deleted(0))];

  expect(codesOf(objects)).toEqual([]);
});

describe('a full node is not blamed for a pod that could never run there', () => {
  const message = '0/2 nodes are available: 1 node(s) exceed max volume count.';
  const conditions = [{ type: 'PodScheduled', status: 'False', message }];
  const zone = (value) => ({
    nodeAffinity: {
      required: {
        nodeSelectorTerms: [
          { matchExpressions: [{ key: 'zone', operator: 'In', values: [value] }] },
        ],
      },
    },
  });
  const codesWith = (nodeSpec, volumeSpec = zone('east')) =>
    codesOf([
      holder({ spec: nodeSpec, metadata: { labels: { zone: 'east' } } }),
      node('b', { metadata: { labels: { zone: 'east' } } }),
      node('c', { metadata: { labels: { zone: 'west' } } }),
      csiNode('a', { limit: 1 }),
      ...[bound('x'), user(), attached],
      bound('y', { spec: volumeSpec }),
      pod('refused', { claims: ['y'], status: { conditions } }),
    ]);

  test('but for one that could', () => expect(codesWith({})).toEqual(['AttachLimitReached']));
  test('cordoned', () => expect(codesWith({ unschedulable: true })).toEqual([]));
  test('tainted', () =>
    expect(codesWith({ taints: [{ key: 'gpu', effect: 'NoSchedule' }] })).toEqual([]));
  test('in another zone', () => expect(codesWith({}, zone('west'))).toEqual([]));
});

test('a leftover status entry is no attached disk in limits', () => {
  const inventory = inventoryOf([holder(), csiNode('a', { limit: 1 })]);

  expect(limitRows(inventory, inventory.nodes.items)).toMatchObject([{ attached: 0 }]);
});

describe('one cause, one finding', () => {
  test('an attach that is refused because the PV was deleted', () => {
    const attachError = { message: 'PersistentVolume "pv-x" is marked for deletion' };
    const refused = attachment('pv-x', 'a', { status: { attached: false, attachError } });

    expect(
      codesOf([node('a'), bound('x', deleted(9)), user({ phase: 'Pending' }), refused]),
    ).toEqual(['BoundVolumeDeleted']);
  });

  test('a PV whose attacher and provisioner both wait for one attachment', () => {
    const finalizers = [build.ATTACHER_FINALIZER, build.PROVISIONER_FINALIZER];
    const volume = {
      ...released(),
      metadata: { name: 'pv-x', ...deleted(9).metadata, finalizers },
    };

    expect(codesOf([node('a', { ready: 'Unknown', since: timeAgo(1) }), volume, attached])).toEqual(
      ['VolumeHeldByAttachment'],
    );
  });
});

describe('nothing is concluded from what was not seen', () => {
  test("a Lost claim's PV", () => {
    const lost = build.claim('x', { status: { phase: 'Lost' } });

    expect(findingsOf([lost], { unseen: ['volumes'] })[0].message).toContain('could not be read');
  });

  test('whether a driver attaches', () => {
    const nodes = ['a', 'b'].flatMap((name) => [node(name), csiNode(name, { nodeID: 'same' })]);
    const shares = [bound('x'), bound('y', { handle: 'vol-x' })];

    expect(codesOf([nodes, ...shares])).toEqual(['DuplicateNodeID', 'SharedVolumeHandle']);
    expect(codesOf([nodes, ...shares], { unseen: ['csiDrivers'] })).toEqual([]);
  });
});

test('a kubelet that attaches by itself is found although its node has the annotation', () => {
  const message = 'Attach failed for "pv-x" : attaching volumes from the kubelet is not supported';
  const objects = [holder(), bound('x'), attached, user({ phase: 'Pending' })];

  expect(codesOf([...objects, event(user(), 'FailedMount', 1, message)])).toEqual([
    'NodeNotControllerManaged',
  ]);
  expect(codesOf([...objects, event(user(), 'FailedMount', 25, message)])).toEqual([]);
});

test('a disk that Kubernetes still has on another node is not to be detached by hand', () => {
  const attachError = { message: 'VolumeInUse: vol-x is already attached to an instance' };
  const refused = attachment('pv-x', 'b', { status: { attached: false, attachError } });

  const { nextSteps } = findingsOf([
    holder(),
    node('b'),
    bound('x'),
    attached,
    refused,
    user({ nodeName: 'b', phase: 'Pending' }),
  ]).find(({ code }) => code === 'AttachFailed');

  expect(nextSteps).toMatchObject([{ command: 'kubectl volume-doctor attachments --node a' }]);
});

test.each(['no', 'ResourceExhausted'])(
  'an attach that fails with %j can be withdrawn once unwanted',
  (message) => {
    const refused = attachment('pv-x', 'a', {
      status: { attached: false, attachError: { message } },
    });
    const stepsWith = (...pods) =>
      JSON.stringify(
        findingsOf([node('a'), csiNode('a'), bound('x'), refused, ...pods])[0].nextSteps,
      );

    expect(stepsWith()).toContain('remove-attachment');
    expect(stepsWith(user({ phase: 'Pending' }))).not.toContain('remove-attachment');
  },
);

test("the driver's own client-side limiter is not the provider's throttling", () => {
  const message = 'client rate limiter Wait returned an error: context deadline exceeded';

  expect(classifyError(message)?.name).toBe('timeout');
});
