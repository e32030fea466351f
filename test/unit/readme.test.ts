import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { test } from '../lab/fixtures.ts';
import { ROOT } from '../lab/shell.ts';

const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');

test('sample output of the bundled incident is what the program prints', async ({ shell }) => {
  const sample =
    /```console\n\$ kubectl volume-doctor ([^\n]* --from docs\/incident\.json[^\n]*)\n(.*?)```/gs;
  const samples = PAGES.flatMap((page) => [...read(page).matchAll(sample)]);

  expect(samples.length).toBeGreaterThan(0);
  for (const [, words, output] of samples) {
    expect((await shell.plugin(words.split(' '), { cwd: ROOT })).stdout).toBe(output);
  }
});

test('the README lists every page, and every link leads to a file', () => {
  const linksOf = (page: string) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    );

  expect(linksOf('README.md')).toEqual(expect.arrayContaining(PAGES.slice(1)));
  expect(PAGES.flatMap(linksOf).filter((target) => !existsSync(join(ROOT, target)))).toEqual([]);
});
