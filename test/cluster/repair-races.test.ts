import { once } from 'node:events';
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { type Call, FaultProxy, latency, when } from '../lab/fault-proxy.ts';
import * as build from '../lab/objects.ts';
import { guardsOf, repairTests } from '../lab/repairs.ts';
import { PLUGIN } from '../lab/shell.ts';
import { FOREIGN, install, installStage, type Stage, stage } from '../lab/stage.ts';

const test = repairTests();

const VA = build.attachmentName('vol-x', 'x');
const isRepair = (call: Call) => call.isWrite && !call.path.endsWith('/events');
const setPolicy =
  (policy: string) =>
  (api, { volume }) =>
    api.patch(volume, { spec: { persistentVolumeReclaimPolicy: policy } });
const comeBack = (api, { node }) =>
  api.patchStatus(node, { conditions: build.node('x').status.conditions });
const renewLease = (api, { lease }) => api.patch(lease, { spec: build.lease('x', '').spec });
const recreate = (name: string) => async (api, staged) => {
  await api.patch(staged[name], { metadata: { finalizers: null } });
  await api.delete(staged[name]);
  await install(
    api,
    staged.objects.filter(({ kind }) => kind === staged[name].kind),
  );
};

/** When the cluster changes under a repair. Each is a hook that fires once. */
const MOMENTS = {
  'after the plan': (change) =>
    when(
      (call) => call.method !== 'GET',
      async (call) => {
        const { status, body, headers } = await call.fetch();
        await change();
        call.reply(status, body, headers);
      },
      1,
    ),
  // The second reading starts with the version, and only then are single objects read again.
  'after the second reading': (change) => {
    let readings = 0;
    let changed: Promise<unknown> | undefined;
    return (call: Call) => {
      if (call.path === '/version') readings++;
      const isOneObject = call.method === 'GET' && /\/(x|pv-x|csi-\w+)$/.test(call.path);
      if (readings === 2 && isOneObject) changed ??= change();
      return changed;
    };
  },
  'as the write travels': (change) => when(isRepair, change, 1),
};
const [EARLY, LATE, IN_FLIGHT] = Object.keys(MOMENTS);

const staleClaim: Stage = { claim: 'terminating' };
const deadNode: Stage = { node: 'dead', attachment: 'attached', inUse: true };
const claimLine = 'remove-finalizer pvc/x';
const taintLine = 'recover-node x --powered-off x --wait=false';
const detachLine = `remove-attachment ${VA} --wait=false`;
const startPod = (api, { pod }) => install(api, [pod]);

// biome-ignore format: one row a case
const REFUSED: [string, Stage, string, (api, staged) => Promise<unknown>, string, string[]][] = [
  ['a pod starts using the claim', staleClaim, claimLine, startPod, 'claim-in-use', [EARLY]],
  ['a pod starts using a claim of a sweep', staleClaim, 'remove-finalizer pvc --all', startPod, 'changed-since-plan', [EARLY]],
  ['a pod starts wanting the attachment', { attachment: 'attached' }, detachLine, startPod, 'pod-wants-volume', [EARLY]],
  ['the claim is re-created', staleClaim, claimLine, recreate('claim'), 'changed-since-plan', [EARLY, LATE, IN_FLIGHT]],
  ['the attachment is re-created', { attachment: 'attached' }, detachLine, recreate('attachment'), 'changed-since-plan', [EARLY, LATE, IN_FLIGHT]],
  ['the node is re-created', deadNode, taintLine, recreate('node'), 'changed-since-plan', [LATE, IN_FLIGHT]],
  ['the policy becomes Delete', staleClaim, claimLine, setPolicy('Delete'), 'data-destroyed', [EARLY, LATE]],
  ['the policy becomes Delete, which the plan did not show', staleClaim, `${claimLine} --delete-data`, setPolicy('Delete'), 'changed-since-plan', [EARLY, LATE]],
  ["the PV's own policy becomes Delete", { claim: 'gone', volume: 'terminating' }, 'remove-finalizer pv/pv-x', setPolicy('Delete'), 'reclaim-unverifiable', [LATE, IN_FLIGHT]],
  ['the PV is deleted', staleClaim, claimLine, (api, { volume }) => api.delete(volume), 'volume-leaked', [LATE]],
  ['a claim on the node is deleted', { ...deadNode, pod: 'terminating', policy: 'Delete' }, taintLine, (api, { claim }) => api.delete(claim), 'data-destroyed', [EARLY, LATE]],
  ['the node comes back', deadNode, taintLine, comeBack, 'node-alive', [EARLY, LATE, IN_FLIGHT]],
  ['the kubelet renews its Lease', deadNode, taintLine, renewLease, 'node-alive', [EARLY, LATE]],
  ['the node of the attachment comes back', deadNode, `${detachLine} --powered-off x`, comeBack, 'volume-in-use', [EARLY, LATE]],
];

for (const [title, options, line, change, guard, moments] of REFUSED) {
  for (const moment of moments) {
    test(`refuses when ${title} ${moment}`, async ({ cluster, repair, skip }) => {
      if (cluster.minor < 26 && line === taintLine) skip('no out-of-service taint');
      const { api } = cluster;
      const staged = await installStage(api, 'x', options);
      const everything = () =>
        Promise.all(
          [staged.node, staged.claim, staged.volume, staged.attachment].map((each) =>
            api.get(each),
          ),
        );
      let changed: unknown;
      await using proxy = await FaultProxy.start(
        cluster,
        MOMENTS[moment](async () => {
          await change(api, staged);
          changed = await everything();
        }),
      );

      const result = await repair(`${line} --yes -o json`, proxy.kubeconfig('repairer'));

      expect([result.code, guardsOf(result)]).toEqual([3, [guard]]);
      expect(await everything()).toEqual(changed);
    });
  }
}

for (const moment of Object.keys(MOMENTS)) {
  test(`removes the right finalizer when the list is reordered ${moment}`, async ({
    cluster,
    repair,
  }) => {
    const { api } = cluster;
    const claimFinalizers = [build.PVC_PROTECTION, FOREIGN];
    const { claim } = await installStage(api, 'x', { ...staleClaim, claimFinalizers });
    const reorder = () =>
      api.patch(claim, { metadata: { finalizers: claimFinalizers.toReversed() } });
    await using proxy = await FaultProxy.start(cluster, MOMENTS[moment](reorder));

    const line = `${claimLine} --finalizer ${build.PVC_PROTECTION} --yes`;
    expect((await repair(line, proxy.kubeconfig('repairer'))).code).toBe(0);
    expect((await api.get(claim)).metadata.finalizers).toEqual([FOREIGN]);
  });

  // Only an object that is not yet Terminating can gain one.
  test(`keeps a finalizer that is added ${moment}`, async ({ cluster, repair }) => {
    const { api } = cluster;
    const { attachment } = await installStage(api, 'x', { attachment: 'attached' });
    const finalizers = [FOREIGN, build.ATTACHER_FINALIZER];
    await using proxy = await FaultProxy.start(
      cluster,
      MOMENTS[moment](() => api.patch(attachment, { metadata: { finalizers } })),
    );

    expect((await repair(`${detachLine} --yes`, proxy.kubeconfig('repairer'))).code).toBe(0);
    expect((await api.get(attachment)).metadata).toMatchObject({
      finalizers,
      deletionTimestamp: expect.any(String),
    });
  });

  test(`keeps a first taint that is added ${moment}`, async ({ cluster, repair, skip }) => {
    if (cluster.minor < 26) skip('no out-of-service taint');
    const { api } = cluster;
    const { node } = await installStage(api, 'x', deadNode);
    const other = { key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' };
    await using proxy = await FaultProxy.start(
      cluster,
      MOMENTS[moment](() => api.patch(node, { spec: { taints: [other] } })),
    );

    expect((await repair(`${taintLine} --yes`, proxy.kubeconfig('repairer'))).code).toBe(0);
    expect((await api.get(node)).spec.taints).toMatchObject([other, build.OUT_OF_SERVICE_TAINT]);
  });
}

test('still sets Retain when the claim goes by itself after the plan', async ({
  cluster,
  repair,
}) => {
  const { api } = cluster;
  const { claim, volume } = await installStage(api, 'x', { ...staleClaim, policy: 'Delete' });
  await using proxy = await FaultProxy.start(
    cluster,
    MOMENTS[EARLY](() => api.patch(claim, { metadata: { finalizers: null } })),
  );

  expect((await repair(`${claimLine} --retain --yes`, proxy.kubeconfig('repairer'))).code).toBe(0);
  expect((await api.get(volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
});

test('is done when Retain makes the provisioner let the PV go at once', async ({
  cluster,
  repair,
}) => {
  const { api } = cluster;
  const { volume } = await installStage(api, 'x', {
    claim: 'gone',
    volume: 'terminating',
    policy: 'Delete',
    volumeFinalizers: [build.PROVISIONER_FINALIZER],
  });
  await using proxy = await FaultProxy.start(
    cluster,
    when(isRepair, async (call) => {
      const { status, body, headers } = await call.fetch();
      await api.patch(volume, { metadata: { finalizers: null } });
      call.reply(status, body, headers);
    }),
  );

  const result = await repair(
    'remove-finalizer pv/pv-x --retain --leak-volume -y -o json',
    proxy.kubeconfig('repairer'),
  );

  expect(result.json().items).toMatchObject([
    { outcome: 'done', writes: [{ written: true }, { written: false }] },
  ]);
});

test('says what it wrote before it waits', async ({ cluster, shell }) => {
  await installStage(cluster.api, 'x', { attachment: 'attached' });
  const child = shell.spawn(process.execPath, [PLUGIN, 'remove-attachment', VA, '-y']);
  onTestFinished(() => void child.kill());
  let stdout = '';
  child.stdout.on('data', (chunk) => {
    stdout += chunk;
  });

  await expect.poll(() => stdout, { timeout: 20_000 }).toContain(`va/${VA} deleted`);
});

test('keeps the claim while something undoes Retain', async ({ cluster, repair }) => {
  const { api } = cluster;
  const staged = await installStage(api, 'x', { ...staleClaim, policy: 'Delete' });
  await using proxy = await FaultProxy.start(
    cluster,
    when(isRepair, async (call) => {
      const { status, body, headers } = await call.fetch();
      await setPolicy('Delete')(api, staged);
      call.reply(status, body, headers);
    }),
  );

  const { code, stderr } = await repair(
    `${claimLine} --retain --yes`,
    proxy.kubeconfig('repairer'),
  );

  expect([code, stderr]).toEqual([1, expect.stringContaining('something undid it')]);
  expect(await api.get(staged.claim)).toBeDefined();
});

test('says at once that a node came back after the taint', async ({ cluster, repair, skip }) => {
  if (cluster.minor < 26) skip('no out-of-service taint');
  const staged = await installStage(cluster.api, 'x', deadNode);
  await using proxy = await FaultProxy.start(
    cluster,
    when('/events', () => comeBack(cluster.api, staged)),
  );

  const { code, stdout } = await repair(
    'recover-node x --powered-off x -y --timeout 1h',
    proxy.kubeconfig('repairer'),
  );

  expect([code, stdout]).toEqual([2, expect.stringMatching(/Ready again.*Lift the taint now/s)]);
});

describe('a lost reply', () => {
  test('to a write that arrived is not sent again', async ({ cluster, repair }) => {
    const { claim } = await installStage(cluster.api, 'x', { ...staleClaim, policy: 'Delete' });
    await using proxy = await FaultProxy.start(
      cluster,
      when(isRepair, (call) => call.dropReply()),
    );

    const result = await repair(`${claimLine} --retain -y -o json`, proxy.kubeconfig('repairer'));

    expect(result.json().items).toMatchObject([
      { outcome: 'done', writes: [{ written: true }, { written: true }] },
    ]);
    expect(proxy.calls.filter(isRepair)).toHaveLength(2);
    expect(await cluster.api.get(claim)).toBeUndefined();
  });

  test('to a write that did not arrive sends it again only after the guards', async ({
    cluster,
    repair,
  }) => {
    const staged = await installStage(cluster.api, 'x', staleClaim);
    await using proxy = await FaultProxy.start(
      cluster,
      when(isRepair, async (call) => {
        await startPod(cluster.api, staged);
        call.reset();
      }),
    );

    const result = await repair(`${claimLine} -y -o json`, proxy.kubeconfig('repairer'));

    expect([result.code, guardsOf(result)]).toEqual([3, ['claim-in-use']]);
    expect(proxy.calls.filter(isRepair)).toHaveLength(1);
  });

  test('is reported as unknown when the server stays away', async ({ cluster, repair }) => {
    await installStage(cluster.api, 'x', staleClaim);
    await using proxy = await FaultProxy.start(
      cluster,
      when(isRepair, (call) => {
        proxy.hooks = [(later) => later.refuse(403, 'Forbidden')];
        return call.dropReply();
      }),
    );

    const { code, stdout } = await repair(`${claimLine} -y`, proxy.kubeconfig('repairer'));

    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining('It is not known whether this arrived'),
    ]);
  });
});

// A read changes nothing, so a kill can only matter on either side of a request that is not one.
// biome-ignore format: one row a case
const KILLED: [string, Stage, (id: string) => string][] = [
  ['remove-finalizer', { ...staleClaim, policy: 'Delete' }, (id) => `pvc/${id}`],
  ['remove-attachment', { claim: 'gone', policy: 'Delete', attachment: 'attached' }, (id) => `${build.attachmentName(`vol-${id}`, id)} --wait=false`],
  ['recover-node', { ...deadNode, pod: 'running', claim: 'owned', policy: 'Delete' }, (id) => `${id} --powered-off ${id} --wait=false`],
];

for (const [command, options, operands] of KILLED) {
  test(`${command}, killed at any step and run again, ends the same`, async ({
    cluster,
    shell,
    repair,
    skip,
  }) => {
    if (cluster.minor < 26 && command === 'recover-node') skip('no out-of-service taint');
    const { api } = cluster;
    const lineFor = (id: string) =>
      `${command} ${operands(id)} --retain -y --ignore-not-found --min-age=0s`;
    const stateOf = async ({ claim, volume, attachment, node }) => ({
      policy: (await api.get(volume)).spec.persistentVolumeReclaimPolicy,
      claim: (await api.get(claim))?.metadata.finalizers,
      detaching: Boolean((await api.get(attachment))?.metadata.deletionTimestamp),
      taints: (await api.get(node)).spec.taints?.map(({ key }) => key),
    });
    const whole = await installStage(api, 'whole', options);
    const before = await stateOf(whole);
    await using counter = await FaultProxy.start(cluster);
    await repair(lineFor('whole'), counter.kubeconfig('repairer'));
    const expected = await stateOf(whole);
    expect(expected.policy).toBe('Retain');
    const steps = counter.calls.filter((call) => call.method !== 'GET').length;

    for (let step = 0; step < steps; step++) {
      const staged = await installStage(api, `killed-${step}`, options);
      let seen = 0;
      await using proxy = await FaultProxy.start(cluster, async (call) => {
        if (call.method === 'GET' || seen++ !== step) return;
        await call.fetch();
        child.kill('SIGKILL');
      });
      const env = { KUBECONFIG: proxy.kubeconfig('repairer') };
      const child = shell.spawn(process.execPath, [PLUGIN, ...lineFor(staged.id).split(' ')], {
        env,
      });
      expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);

      expect([before, { ...before, policy: 'Retain' }, expected]).toContainEqual(
        await stateOf(staged),
      );
      expect((await repair(lineFor(staged.id))).code).toBe(0);
      expect(await stateOf(staged)).toEqual(expected);
    }
  });
}

describe('--all', () => {
  const stages = (amount: number, options: Stage) =>
    Array.from({ length: amount }, (_, index) => stage(`s${index}`, { node: 'gone', ...options }));

  test('clears hundreds with one plan, two readings and a few at a time', async ({
    cluster,
    repair,
  }) => {
    const { api } = cluster;
    await Promise.all(stages(200, staleClaim).map(({ objects }) => install(api, objects)));
    await installStage(api, 'held', { ...staleClaim, pod: 'running' });
    await installStage(api, 'live', {});
    await api.send('POST', '/api/v1/namespaces', build.namespace('other'), [409]);
    await api.delete(await api.create(build.claim('elsewhere', { namespace: 'other' })));
    await using proxy = await FaultProxy.start(cluster, when(isRepair, latency(5)));
    const names = async () =>
      (await api.list({ apiVersion: 'v1', kind: 'PersistentVolumeClaim' })).map(
        ({ metadata }) => metadata.name,
      );

    const result = await repair(
      'remove-finalizer pvc --all -y -o json --chunk-size 0',
      proxy.kubeconfig('repairer'),
    );

    expect(result.code).toBe(0);
    expect(await names()).toEqual(['held', 'live', 'elsewhere']);
    const podLists = proxy.calls.filter(({ path }) => path.endsWith('/pods'));
    // A slow machine may read again for the age of the evidence, but never once per object.
    expect(podLists.length).toBeLessThan(8);
    expect(podLists.map(({ path }) => path)).not.toContain('/api/v1/pods');
    expect(proxy.calls.filter(({ query }) => query.has('resourceVersion'))).toEqual([]);
    expect(proxy.mostInFlight).toBeLessThanOrEqual(16);
    expect((await repair('remove-finalizer pvc --all -A -l app=none -y')).code).toBe(0);
    expect(await names()).toHaveLength(3);
    expect((await repair('remove-finalizer pvc --all -A -y')).code).toBe(0);
    expect(await names()).toEqual(['held', 'live']);
  });

  test('stops at the first failure, says what was done, and can run again', async ({
    cluster,
    repair,
  }) => {
    const { api } = cluster;
    const staged = stages(30, { claim: 'gone', volume: 'terminating', policy: 'Delete' });
    await Promise.all(staged.map(({ objects }) => install(api, objects)));
    let sent = 0;
    await using proxy = await FaultProxy.start(
      cluster,
      when(isRepair, (call) => ++sent > 3 && call.refuse(403, 'Forbidden')),
    );
    const line = 'remove-finalizer pv --all --leak-volume -y -o json';

    const result = await repair(line, proxy.kubeconfig('repairer'));

    const { items } = result.json();
    const undone = items.filter(({ outcome }) => outcome !== 'done');
    expect([result.code, undone.length]).toEqual([1, 27]);
    expect(undone.map(({ outcome }) => outcome)).toContain('not-attempted');
    const left = (await api.list(build.volume(''))).map(({ metadata }) => metadata.name);
    expect(undone.map(({ object }) => object.name)).toEqual(left);
    const { objects } = JSON.parse(readFileSync(join(items[0].backup, 'record.json'), 'utf8'));
    expect(objects.map(({ spec }) => spec.csi.volumeHandle).sort()).toEqual(
      staged.map(({ handle }) => handle).sort(),
    );
    expect((await repair(line)).code).toBe(0);
    expect(await api.list(build.volume(''))).toEqual([]);
  });

  test('is an error when its own kind cannot be read', async ({ cluster, repair }) => {
    const result = await repair('remove-finalizer pv --all', cluster.kubeconfig('nobody'));

    expect([result.code, result.stderr]).toEqual([
      1,
      expect.stringContaining('cannot read persistentvolumes'),
    ]);
  });
});

test('beside the real PV controller, data survives --retain, --leak-volume and a restore', async ({
  cluster,
  shell,
  repair,
  home,
}) => {
  const { api } = cluster;
  const onHost = async (id: string, options: Stage) => {
    // The controller deletes a host path only under /tmp.
    const path = mkdtempSync('/tmp/volume-doctor-disk-');
    onTestFinished(() => rmSync(path, { recursive: true, force: true }));
    writeFileSync(join(path, 'data'), id);
    const source = { hostPath: { path } };
    const staged = await installStage(api, id, {
      ...staleClaim,
      policy: 'Delete',
      source,
      ...options,
    });
    return { ...staged, hasData: () => existsSync(join(path, 'data')) };
  };
  const phaseOf = async (object) => (await api.get(object))?.status.phase;
  const kubectl = (...words: string[]) =>
    shell.kubectl([...words, '--kubeconfig', cluster.kubeconfig()]);
  const kept = await onHost('kept', {});
  const leaked = await onHost('leaked', { volume: 'terminating' });
  const erased = await onHost('erased', {});
  await cluster.startControllers(
    ['persistentvolume-binder'],
    ['--pvclaimbinder-sync-period=500ms'],
  );

  const [retained] = (await repair('remove-finalizer pvc/kept --retain -y -o json')).json().items;
  const [{ backup }] = (await repair('remove-finalizer pvc/leaked --leak-volume -y -o json')).json()
    .items;
  await repair('remove-finalizer pvc/erased --delete-data -y');

  await expect.poll(erased.hasData).toBe(false);
  await expect
    .poll(() => Promise.all([kept.volume, leaked.volume].map(phaseOf)))
    .toEqual(['Released', 'Released']);
  expect((await repair('remove-finalizer pv/pv-leaked -y')).code).toBe(0);
  expect(await api.get(leaked.volume)).toBeUndefined();

  const files = readdirSync(backup).sort();
  expect(files).toEqual([
    'record.json',
    'restore-pv-pv-leaked.json',
    'restore-pvc-default_leaked.json',
  ]);
  expect(backup.startsWith(join(home, '.local/state/kubectl-volume-doctor/backups'))).toBe(true);
  expect(['', ...files].map((file) => statSync(join(backup, file)).mode & 0o777)).toEqual([
    0o700, 0o600, 0o600, 0o600,
  ]);
  // Format 1. Fields may be added, and none may change.
  expect(JSON.parse(readFileSync(join(backup, 'record.json'), 'utf8'))).toMatchObject({
    apiVersion: 'volume-doctor/v1',
    kind: 'RepairBackup',
    formatVersion: 1,
    time: expect.any(String),
    context: 'lab',
    server: cluster.server,
    command: 'remove-finalizer',
    writes: [expect.any(String), expect.any(String)],
    objects: [
      { kind: 'PersistentVolumeClaim', metadata: { finalizers: [build.PVC_PROTECTION] } },
      { kind: 'PersistentVolume', spec: { persistentVolumeReclaimPolicy: 'Delete' } },
    ],
  });
  for (const verb of ['create', 'apply'])
    expect((await kubectl(verb, '--validate=false', '-f', join(backup, 'record.json'))).code).toBe(
      1,
    );
  expect(await api.get(leaked.volume)).toBeUndefined();

  // The PV alone first, which is when an untouched copy would be reclaimed.
  await kubectl('create', '-f', join(backup, files[1]));
  await expect.poll(() => phaseOf(leaked.volume)).toBe('Available');
  await kubectl('create', '-f', join(backup, files[2]));
  await shell.run('sh', ['-c', retained.nextSteps[0].command], {
    env: { KUBECONFIG: cluster.kubeconfig() },
  });
  await kubectl('create', '-f', join(retained.backup, 'restore-pvc-default_kept.json'));

  await expect
    .poll(() => Promise.all([kept.claim, leaked.claim].map(phaseOf)))
    .toEqual(['Bound', 'Bound']);
  expect([kept.hasData(), leaked.hasData()]).toEqual([true, true]);
});
