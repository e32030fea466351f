import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { clusterTests, test as plainTest } from '../lab/fixtures.ts';
import { ROOT } from '../lab/shell.ts';

const test = clusterTests();

test('reset empties the cluster despite finalizers', async ({ cluster, shell }) => {
  await cluster.startControllers(['pvc-protection']);
  await cluster.startScheduler();
  const metadata = { name: 'held', finalizers: ['example.com/hold'] };
  await cluster.api.create({ apiVersion: 'v1', kind: 'Node', metadata });
  expect((await shell.kubectl(['get', 'nodes', '-o', 'name'])).stdout).toBe('node/held\n');

  await cluster.reset();

  expect((await shell.kubectl(['get', 'nodes', '-o', 'name'])).stdout).toBe('');
});

plainTest.runIf(process.platform === 'linux')(
  'a daemon dies with a killed parent',
  async ({ shell, home }) => {
    const script = `import { startDaemon } from './test/lab/daemon.ts';
    console.log(startDaemon('sleep', ['600'], ${JSON.stringify(join(home, 'log'))}).pid);`;
    const args = ['--import', 'tsx', '--input-type=module', '-e', script];
    const parent = shell.spawn(process.execPath, args, { cwd: ROOT });
    const pid = Number(String((await once(parent.stdout, 'data'))[0]));
    const isRunning = () => {
      try {
        return !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
      } catch {
        return false;
      }
    };
    expect(isRunning()).toBe(true);

    parent.kill('SIGKILL');

    await expect.poll(isRunning).toBe(false);
  },
);
