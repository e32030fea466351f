import { expect } from 'vitest';
import { AVOID } from '../../src/findings/codes.ts';
import { startAttacher } from '../lab/backend.ts';
import { FAULTS, stageOtherHealthyStates } from '../lab/faults.ts';
import { clusterTests } from '../lab/fixtures.ts';
import * as build from '../lab/objects.ts';
import { Operator } from '../lab/operator.ts';
import { inProcess } from '../lab/repairs.ts';
import { Scene, startStorageControllers } from '../lab/scene.ts';

// Routing by endpoints makes a webhook with no Service fail without a name lookup.
const test = clusterTests({ apiServerFlags: ['--enable-aggregator-routing'] });
const label = (code, severity, kind, name) => `${code} ${severity} ${kind}/${name}`;
const labelOf = ({ code, severity, object }) => label(code, severity, object.kind, object.name);

/** As a live kubelet does: it unmounts the volumes of a deleted pod, and removes the pod. */
async function endDeletedPods(scene: Scene) {
  const { api, namespace } = scene;
  for (const pod of await api.list(build.pod('', { namespace }))) {
    const node = pod.metadata.deletionTimestamp && (await api.get(build.node(pod.spec.nodeName)));
    if (node?.status.conditions[0].status !== 'True') continue;
    await scene.remove(pod);
    await api.patchStatus(node, { volumesInUse: [] });
  }
}

test('every code is staged', () => {
  const codes = new Set(Object.values(FAULTS).map(({ code }) => code));

  expect([...codes].sort()).toEqual(Object.keys(AVOID).sort());
});

test('each fault gives its one finding, whose steps clear it, and no healthy neighbour gives any', async ({
  cluster,
  shell,
  onTestFinished,
}) => {
  const { api } = cluster;
  // Without its periodic check, the controller leaves a hand-deleted attachment as it is.
  await startStorageControllers(cluster, [
    '--disable-attach-detach-reconcile-sync',
    '--controllers=namespace,podgc',
  ]);
  await cluster.startScheduler();
  const attacher = startAttacher(api);
  onTestFinished(attacher.stop);
  const scan = (...flags) => shell.doctor(['scan', '--min-age=0s', ...flags]);

  await stageOtherHealthyStates(await Scene.open(api, 'healthy'));
  const staged = await Promise.all(
    Object.entries(FAULTS).map(async ([name, fault]) => {
      const scene = await Scene.open(api, name, `${name}.example.com`);
      const [a, b] = [`${name}-a`, `${name}-b`];
      await Promise.all([scene.node(a), scene.node(b)]);
      const context = { a, b, name, attacher };
      return { ...fault, scene, context, breakIt: await fault.stage(scene, context) };
    }),
  );

  await expect.poll(scan).toMatchObject({
    stdout: expect.stringMatching(/^No volume faults found in \d+ nodes and \d+ volumes\.\n$/),
    stderr: '',
    code: 0,
  });

  const expected = await Promise.all(
    staged.map(async ({ code, severity, breakIt }) => {
      const { kind, metadata } = await breakIt();
      return label(code, severity, kind, metadata.name);
    }),
  );
  const findings = async () => (await scan('-o', 'json')).json().findings;
  const labels = async () => (await findings()).map(labelOf).sort();
  await expect.poll(labels).toEqual(expected.toSorted());

  const found = await findings();
  const affectedBy = (code) =>
    found.find((finding) => finding.code === code).affected.map(({ name }) => name);
  expect(affectedBy('NodeDownHoldsVolume')).toEqual(
    expect.arrayContaining(['node-down-0', 'node-down-0-new', 'node-down-1-new', 'pv-node-down-1']),
  );
  expect(affectedBy('AttachLimitReached').length).toBeGreaterThan(0);
  for (const finding of found) {
    expect(finding.since, finding.code).toMatch(/^\d{4}-.*Z$/);
    expect(finding.nextSteps.length, finding.code).toBeGreaterThan(0);
    for (const { command } of finding.nextSteps.filter((step) => step.command)) {
      expect(command).toMatch(/ --context lab$/);
      expect(command).not.toMatch(
        /--(yes|powered-off|delete-data|leak-volume|owner-gone|backend-detached|risk-corruption)/,
      );
    }
  }

  const human = await scan();
  expect(human.code).toBe(2);
  expect(
    human.stdout.split('\n').filter((line) => line.length > 80 && !/^ +kubectl /.test(line)),
  ).toEqual([]);

  // `why` reads fewer pods than `scan`, and must still give the very same finding.
  for (const finding of found) {
    const {
      kind,
      name,
      namespace = 'default',
    } = finding.affected.find((each) => each.kind === 'Pod') ?? finding.object;
    const why = await inProcess(shell.env, [
      'why',
      `${kind}/${name}`,
      '-n',
      namespace,
      '--min-age=0s',
      '-o',
      'json',
    ]);
    expect(why.json().findings, `why ${kind}/${name}`).toEqual([finding]);
    expect(why.code).toBe(2);
  }

  const rows = async (...words) => (await inProcess(shell.env, [...words, '-o=json'])).json().items;
  const [limits, attachments] = [await rows('limits'), await rows('attachments')];
  for (const name of ['healthy', 'multi-attach-b', 'node-down-a', 'orphaned-a', 'volume-gone-a']) {
    const onNode = ({ node }) => node === name;
    expect(await rows('limits', name)).toEqual(limits.filter(onNode));
    expect(await rows('attachments', '--node', name)).toEqual(attachments.filter(onNode));
  }

  const inOneNamespace = (await scan('-n', 'unmount-stuck', '-o', 'json')).json().findings;
  expect(inOneNamespace).toEqual(found.filter(({ code }) => code === 'UnmountStuck'));
  expect((await scan('-n', 'orphaned', '--fail-on=error')).code).toBe(0);
  expect((await scan('-n', 'orphaned')).code).toBe(2);
  expect((await scan('-n', 'foreign', '-o', 'name')).stdout).toBe(
    'persistentvolumeclaim/foreign\n',
  );
  expect(await scan('-o', 'name')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('would drop the namespace'),
  });

  const operators = staged.map(() => new Operator(cluster, shell));
  await Promise.all(
    staged.map(async ({ scene, context, overrides = [], byHand }, index) => {
      const { nextSteps } = found.find((finding) => labelOf(finding) === expected[index]);
      const operator = operators[index];
      for (const step of nextSteps) {
        // `why` exits 2 for as long as the fault lasts.
        if (step.command?.includes(' why '))
          expect((await shell.run('sh', ['-c', step.command])).code).toBe(2);
        else await operator.follow([step]);
        await endDeletedPods(scene);
      }
      expect.soft(operator.overrides, context.name).toEqual(overrides);
      if (!byHand) return;
      const [words, act] = byHand;
      expect.soft(JSON.stringify(nextSteps), context.name).toContain(words);
      await act(scene, context);
    }),
  );

  // No sidecar runs here to release the finalizers that it has put on a claim or a PV.
  await expect
    .poll(labels)
    .toEqual([
      'StaleFinalizer error PersistentVolume/pv-volume-held',
      'StaleFinalizer error PersistentVolumeClaim/cloned',
    ]);
  for (const { nextSteps } of await findings()) await operators[0].follow(nextSteps);
  await expect.poll(labels).toEqual([]);
  const volumes = await api.list(build.volume(''));
  expect(volumes.filter(({ spec }) => spec.persistentVolumeReclaimPolicy !== 'Retain')).toEqual([]);
});

test('a user who may read nothing is never told that all is well', async ({ cluster, shell }) => {
  const env = { KUBECONFIG: cluster.kubeconfig('nobody') };

  const scan = await shell.doctor([], { env });
  const nodes = await shell.doctor(['nodes'], { env });

  expect(scan).toMatchObject({
    code: 4,
    stdout: 'No volume faults older than 2m found in what could be read.\n',
  });
  expect(scan.stderr).toMatchInlineSnapshot(`
    "warning: Could not check pods, nodes, persistentvolumes, persistentvolumeclaims,
             volumeattachments, csinodes, csidrivers, namespaces, the
             controller-manager's flags and the controller-manager's lease:
             forbidden to user "nobody". Use credentials with more access, or ask
             for the reader role in docs/safety.md.
    "
  `);
  expect(nodes).toMatchObject({ code: 1, stdout: '' });
  expect(nodes.stderr).toMatchInlineSnapshot(`
    "error: cannot read nodes: nodes is forbidden: User "nobody" cannot list resource "nodes" in API group "" at the cluster scope
    Use credentials with more access, or ask for the reader role in docs/safety.md.
    "
  `);
});
