import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/lab/global-setup.ts',
    // Tests on the control plane mostly wait for controllers, so they can outnumber the cores.
    maxWorkers: 3,
    testTimeout: 300_000,
    hookTimeout: 180_000,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 100 } },
  },
});
