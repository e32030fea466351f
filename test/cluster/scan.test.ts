import { expect } from 'vitest';
import { startAttacher } from '../lab/backend.ts';
import { FAULTS, stageOtherHealthyStates } from '../lab/faults.ts';
import { clusterTests } from '../lab/fixtures.ts';
import { Scene, startStorageControllers } from '../lab/scene.ts';

// Routing by endpoints makes a webhook with no Service fail without a name lookup.
const test = clusterTests({ apiServerFlags: ['--enable-aggregator-routing'] });
const label = (code, severity, kind, name) => `${code} ${severity} ${kind}/${name}`;

test('each fault gives its one finding, and no healthy neighbour gives any', async ({
  cluster,
  shell,
  onTestFinished,
}) => {
  const { api } = cluster;
  // Without its periodic check, the controller leaves a hand-deleted attachment as it is.
  await startStorageControllers(cluster, [
    '--disable-attach-detach-reconcile-sync',
    '--controllers=namespace',
  ]);
  await cluster.startScheduler();
  const answering = async (example) =>
    (await api.list(example)).filter(({ spec }) => !spec.attacher.startsWith('silent.'));
  const attacher = startAttacher(
    new Proxy(api, { get: (_, key) => (key === 'list' ? answering : api[key].bind(api)) }),
  );
  onTestFinished(attacher.stop);
  const scan = (...flags) => shell.doctor(['scan', '--min-age=0s', ...flags]);

  await stageOtherHealthyStates(await Scene.open(api, 'healthy'));
  const staged = await Promise.all(
    Object.entries(FAULTS).map(async ([name, fault]) => {
      const scene = await Scene.open(api, name, `${name}.example.com`);
      const [a, b] = [`${name}-a`, `${name}-b`];
      await Promise.all([scene.node(a), scene.node(b)]);
      return { ...fault, breakIt: await fault.stage(scene, { a, b, name, attacher }) };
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
  await expect
    .poll(async () =>
      (await findings())
        .map(({ code, severity, object }) => label(code, severity, object.kind, object.name))
        .sort(),
    )
    .toEqual(expected.sort());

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
    const why = await shell.doctor([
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
