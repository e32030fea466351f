import { expect, onTestFinished } from 'vitest';
import { createBoundVolume, startAttacher } from '../lab/backend.ts';
import { installBinaries } from '../lab/binaries.ts';
import { ControlPlane } from '../lab/control-plane.ts';
import { binaries, test } from '../lab/fixtures.ts';
import { controllerPod, node, OUT_OF_SERVICE_TAINT, pod, uniqueName } from '../lab/objects.ts';
import { Shell } from '../lab/shell.ts';

/** 1.25 writes these lines in printf style, and 1.34 as keys and values. */
const RELEASES = ['1.25.3', '1.34.3'];
// Here, so that a first download does not count against a test's time limit.
const INSTALLED = new Map(
  RELEASES.map((release) => [release, binaries && installBinaries(release)]),
);

/** Makes a real controller see, skip, force-detach and fail to detach, and gives its log. */
async function logOfIncident(cluster: ControlPlane, format: string) {
  const { api } = cluster;
  await api.createAll([node('worker'), node('unmanaged', { managed: false })]);
  await api.create(node('dead', { ready: 'Unknown', inUse: ['vol-forced'] }));
  const placed = { failing: 'worker', forced: 'dead', skipped: 'unmanaged' };
  for (const [name, nodeName] of Object.entries(placed)) {
    await createBoundVolume(api, name);
    await api.create(pod(name, { nodeName, claims: [name] }));
  }
  const attacher = startAttacher(api);
  onTestFinished(attacher.stop);
  attacher.errors.detach.set('pv-failing', 'the backend says no');
  attacher.errors.detach.set('pv-forced', 'the backend says no');
  const controller = await cluster.startControllers(
    ['attachdetach'],
    ['-v=4', `--logging-format=${format}`],
  );
  for (const name of ['worker', 'dead'])
    await controller.until(async () => (await api.get(node(name))).status.volumesAttached);

  await api.patch(node('dead'), { spec: { taints: [OUT_OF_SERVICE_TAINT] } });
  for (const name of ['failing', 'forced']) await api.delete(pod(name), { gracePeriodSeconds: 0 });
  const count = (text: string) => controller.readLog().split(text).length - 1;
  await controller.until(() => count('Detach failed for volume') >= 4);
  await controller.until(() => cluster.minor < 28 || count('force detaching') >= 2);
  await attacher.stop();
  const log = controller.readLog();
  await cluster.reset();
  return log;
}

test.for(RELEASES)('understands a real %s controller', async (release, { home, skip }) => {
  const installed = INSTALLED.get(release);
  if (!installed && process.env.CI === 'true')
    throw new Error(`cannot install Kubernetes ${release}`);
  if (!installed) return skip(`no Kubernetes ${release}`);
  const cluster = await ControlPlane.start(installed);
  onTestFinished(() => cluster.stop());
  const shell = new Shell(home, cluster.kubeconfig(), installed.kubectl);
  const isNew = cluster.minor >= 30;

  for (const format of ['text', 'json']) {
    const input = await logOfIncident(cluster, format);
    const { items } = (await shell.plugin(['logs', '--file=-', '-o=json'], { input })).json();

    const found = (signal: string) => items.filter((item) => item.signal === signal);
    const seen = found('NodeSeenByController').map((item) => item.node);
    expect(seen.sort(), format).toEqual(['dead', 'unmanaged', 'worker']);
    // A controller that is starting also says it of nodes that it has yet to load.
    expect(found('PodOnUnmanagedNode'), format).toContainEqual(
      expect.objectContaining({ node: 'unmanaged', pod: 'default/skipped' }),
    );
    expect(
      found('DetachFailed').filter((item) => item.node === 'worker'),
      format,
    ).toMatchObject([
      { volume: uniqueName('vol-failing'), error: expect.stringMatching(/the backend says no$/) },
    ]);
    // 1.25 ignores the taint. Each retry on 1.34 writes the line again.
    const forced = { node: 'dead', volume: uniqueName('vol-forced'), cause: 'out-of-service' };
    expect(found('ForceDetach'), format).toMatchObject(isNew ? [forced] : []);
    for (const { time } of items)
      expect(Math.abs(Date.parse(time) - Date.now())).toBeLessThan(600_000);
  }

  const report = async () => (await shell.plugin(['controller', '-o=json'])).json();
  expect(await report()).toMatchObject({
    forceDetachOnTimeout: null,
    enabled: { attachDetach: null },
    leader: null,
    unchecked: [{ what: "the controller-manager's flags" }],
  });

  // The real program gets the very flags that its pod shows.
  const controllers = ['attachdetach', '-pvc-protection', 'pv-protection', 'pvc-protection'];
  const flags = [
    '--leader-elect',
    '--leader-elect-lease-duration=5s',
    '--leader-elect-renew-deadline=4s',
    '--leader-elect-retry-period=500ms',
    '-v2',
    ...(isNew ? ['--disable_force_detach_on_timeout'] : []),
  ];
  const leader = await cluster.startControllers(controllers, flags);
  await cluster.api.create(controllerPod([`--controllers=${controllers}`, ...flags]));
  await leader.until(
    () =>
      /Starting PV protection/.test(leader.readLog()) &&
      /pvc-protection" is disabled|disabled.*persistentvolumeclaim-protection/.test(
        leader.readLog(),
      ),
  );

  expect(leader.readLog().includes('--disable-force-detach-on-timeout="true"')).toBe(isNew);
  expect(await report()).toMatchObject({
    version: expect.stringContaining(release),
    forceDetachOnTimeout: !isNew,
    enabled: { attachDetach: true, claimProtection: false, volumeProtection: true },
    verbosity: 2,
    leader: { alive: true },
    unchecked: [],
  });

  await leader.stop();
  await expect.poll(async () => (await report()).leader.alive, { interval: 1000 }).toBe(false);
});
