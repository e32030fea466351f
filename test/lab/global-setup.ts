import type { TestProject } from 'vitest/node';
import { findBinaries, HOW_TO_GET } from './binaries.ts';

export default function setup(project: TestProject) {
  const binaries = findBinaries();
  if (!binaries && process.env.CI === 'true') throw new Error(HOW_TO_GET);
  project.provide('binaries', binaries ?? null);

  return () => {
    if (!binaries) console.warn(`Some tests were skipped. ${HOW_TO_GET}`);
  };
}
