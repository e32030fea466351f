import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base, inject } from 'vitest';
import type { Binaries } from './binaries.ts';
import { ControlPlane, type ControlPlaneOptions } from './control-plane.ts';
import { Shell } from './shell.ts';

export const binaries: Binaries | null = inject('binaries');

/** A test with an empty home folder and a shell that knows no cluster. */
export const test = base.extend<{ home: string; shell: Shell }>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  home: async ({}, use) => {
    const home = mkdtempSync(join(tmpdir(), 'volume-doctor-home-'));
    await use(home);
    rmSync(home, { recursive: true, force: true });
  },
  shell: ({ home }, use) => use(new Shell(home, undefined, binaries?.kubectl)),
});

/**
 * Tests that share one control plane per file. Each gets it empty and with no controller running,
 * and a shell whose kubectl points at it. They are skipped where there are no binaries.
 */
export function clusterTests(options: ControlPlaneOptions = {}) {
  return test.extend<{ controlPlane: ControlPlane | undefined; cluster: ControlPlane }>({
    controlPlane: [
      // biome-ignore lint/correctness/noEmptyPattern: as above.
      async ({}, use) => {
        const controlPlane = binaries ? await ControlPlane.start(binaries, options) : undefined;
        await use(controlPlane);
        await controlPlane?.stop();
      },
      { scope: 'file' },
    ],
    cluster: async ({ controlPlane, skip }, use) => {
      if (!controlPlane) return skip('no Kubernetes binaries');
      await use(controlPlane);
      await controlPlane.reset();
    },
    shell: ({ home, cluster }, use) =>
      use(new Shell(home, cluster.kubeconfig(), cluster.binaries.kubectl)),
  });
}
