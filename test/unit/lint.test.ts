import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { test } from '../lab/fixtures.ts';
import { ROOT } from '../lab/shell.ts';

const REFUSED = [
  ['rules', "import 'node:fs';"],
  ['findings', "import 'node:fs/promises';"],
  ['inventory', "import 'fs';"],
  ['output', "import 'socks';"],
  ['plans', "import '../apply/write.ts';"],
  ['reports/why', "import '../../sources/api/client.ts';"],
  ['text', "void import('../cli/session.ts');"],
  ['rules', "import '../main.ts';"],
  ['rules', "void fetch('/');"],
  ['rules', 'export const { env } = globalThis.process;'],
  ['cli', 'export const { env } = process;'],
  ['sources', "import 'node:process';"],
  ['cli', 'export function untyped() {}'],
];
const ALLOWED = [
  ['reports/why', "import '../../rules/pods.ts';\nimport './links.ts';\nimport 'node:crypto';"],
  ['sources', "import 'node:fs/promises';"],
];

test('lint keeps I/O out of the pure folders, and asks for return types', async ({
  home,
  shell,
}) => {
  const { vcs, ...config } = JSON.parse(readFileSync(join(ROOT, 'biome.json'), 'utf8'));
  writeFileSync(join(home, 'biome.json'), JSON.stringify(config));
  const cases = [...REFUSED, ...ALLOWED];
  for (const [index, [folder, code]] of cases.entries()) {
    const path = join(home, 'src', folder, `${index}.ts`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, code);
  }

  const biome = join(ROOT, 'node_modules', '.bin', 'biome');
  const { stdout } = await shell.run(biome, ['lint', '--reporter=github', 'src']);

  const isRefused = (_, index) => new RegExp(`^::error .*/${index}\\.ts,`, 'm').test(stdout);
  expect(cases.filter(isRefused)).toEqual(REFUSED);
});
