import { expect, test } from 'vitest';
import { stuckRows } from '../../src/reports/stuck.ts';
import * as build from '../lab/objects.ts';
import { bound, deleted, findingsOf, inventoryOf, stamped } from './inventory.ts';

const { attachment, node, pod } = build;
const RETAIN = `-p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'`;
const terminatingWith = (...finalizers) => ({ metadata: { ...deleted(9).metadata, finalizers } });
const doomedClaim = (finalizer) =>
  bound('x', { policy: 'Delete', claim: terminatingWith(finalizer) });
const released = (name, options = {}) =>
  build.volume(`pv-${name}`, {
    policy: 'Delete',
    claim: stamped(build.claim(name)),
    status: { phase: 'Released' },
    ...options,
  });
const failing = { ...deleted(9), status: { attached: true, detachError: { message: 'no' } } };
const clone = build.claim('copy', {
  volumeName: null,
  spec: { dataSource: { kind: 'PersistentVolumeClaim', name: 'x' } },
});
const webhook = {
  ...build.namespace('default'),
  metadata: { name: 'default', ...deleted(9).metadata },
  status: { conditions: [{ status: 'True', message: 'failed calling webhook "old"' }] },
};
const commandsOf = (objects, code) =>
  findingsOf(objects)
    .find((finding) => finding.code === code)
    .nextSteps.flatMap(({ command }) => command ?? []);

test.each([
  ['DetachFailed', [node('a'), released('x'), attachment('pv-x', 'a', failing)]],
  ['AttacherNotResponding', [node('a'), released('x'), attachment('pv-x', 'a', deleted(9))]],
  ['UnmountStuck', [node('a', { attached: ['vol-x'] }), released('x'), attachment('pv-x', 'a')]],
  ['AttachmentOrphaned', [node('a'), released('x'), attachment('pv-x', 'a')]],
  ['AttachmentNodeGone', [released('x'), attachment('pv-x', 'a')]],
  [
    'NodeDownHoldsVolume',
    [node('a', { ready: 'Unknown' }), released('x'), attachment('pv-x', 'a')],
  ],
  ['ReclaimStuck', [released('x')]],
  ['UnknownFinalizer', [doomedClaim('example.com/hold')]],
  ['StaleFinalizer', [doomedClaim(build.PVC_PROTECTION)]],
  ['ClaimHeldByCopy', [doomedClaim('provisioner.storage.kubernetes.io/cloning-protection'), clone]],
  ['DeletionBlockedByWebhook', [bound('x', { policy: 'Delete' }), webhook]],
])('where clearing %s erases a disk, the first step keeps it', (code, objects) => {
  const commands = commandsOf(objects, code);

  expect(commands[0]).toBe(`kubectl patch pv/pv-x ${RETAIN}`);
  expect(commands.filter((command) => command.includes('Retain'))).toHaveLength(1);
});

test('a disk that nothing releases gets no such step', () => {
  const objects = [node('a'), bound('x', { policy: 'Delete' }), attachment('pv-x', 'a', failing)];

  expect(commandsOf(objects, 'DetachFailed').join()).not.toContain('Retain');
});

test('several disks are kept by one command, and very many by none that floods the screen', () => {
  const silent = (amount) =>
    Array.from({ length: amount }, (_, index) => [
      released(`${index}`),
      attachment(`pv-${index}`, 'a', deleted(9)),
    ]).flat();
  const firstFor = (amount) => commandsOf([node('a'), silent(amount)], 'AttacherNotResponding')[0];

  expect(firstFor(2)).toBe(`kubectl patch pv/pv-0 pv/pv-1 ${RETAIN}`);
  expect(firstFor(50)).toBe('kubectl get pv');
});

test('a Terminating PV is saved before Retain lets it go', () => {
  const volume = released('x', terminatingWith(build.PROVISIONER_FINALIZER));

  expect(commandsOf([volume], 'ReclaimStuck').slice(0, 2)).toEqual([
    'kubectl get pv/pv-x -o yaml',
    `kubectl patch pv/pv-x ${RETAIN}`,
  ]);
});

const statefulSet = { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'db' } };
const member = (options = {}) =>
  pod('db-0', { nodeName: 'a', claims: ['x'], metadata: build.ownedBy(statefulSet), ...options });
const holder = node('a', { attached: ['vol-x'] });
const rival = [node('b'), pod('rival', { nodeName: 'b', claims: ['x'], phase: 'Pending' })];

test.each([
  ['MultiAttachConflict', [bound('x'), attachment('pv-x', 'a'), rival]],
  ['DetachedWhileMounted', [bound('x')]],
  ['ClaimHeldByPod', [bound('x', { claim: deleted(9) }), attachment('pv-x', 'a')]],
])("%s checks a StatefulSet's retention policy before it is scaled down", (code, objects) => {
  expect(commandsOf([holder, member(), ...objects], code)[0]).toMatch(
    /^kubectl get statefulset\/db -n default .*persistentVolumeClaimRetentionPolicy/,
  );
});

test('a pod that only has to move is deleted without scaling its owner down', () => {
  const objects = [node('a'), member({ phase: 'Pending' }), bound('x'), attachment('pv-x', 'a')];

  const [{ code, nextSteps }] = findingsOf(objects);

  expect(code).toBe('NodeStatusDrift');
  expect(JSON.stringify(nextSteps)).toContain('kubectl delete pod/db-0');
  expect(JSON.stringify(nextSteps)).not.toMatch(/scale/i);
});

test('a node that someone else cordoned is not uncordoned', () => {
  const cordoned = node('a', { spec: { unschedulable: true } });
  const objects = [cordoned, member({ phase: 'Pending' }), bound('x'), attachment('pv-x', 'a')];

  expect(commandsOf(objects, 'NodeStatusDrift').join()).not.toContain('cordon');
});

test('a deleted PV that waits for its claim says what deleting that claim does', () => {
  const objects = bound('x', {
    policy: 'Delete',
    ...terminatingWith(build.PV_PROTECTION, build.PROVISIONER_FINALIZER),
  });

  expect(stuckRows(inventoryOf(objects), {})[0].data.outcome).toBe('destroyed');
  expect(findingsOf(objects)[0].message).toContain('deleted with all its data');
  expect(commandsOf(objects, 'BoundVolumeDeleted')).toContain(
    'kubectl get pv/pv-x pvc/x -n default -o yaml',
  );
});
