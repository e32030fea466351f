import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { snapshotText } from '../../src/inventory/snapshot.ts';
import { readPaths } from '../lab/dumps.ts';
import { ROOT } from '../lab/shell.ts';

const fixture = (format: number) =>
  join(ROOT, 'test', 'fixtures', `snapshot-format-${format}.json`);
const frozen = (format: number) => JSON.parse(readFileSync(fixture(format), 'utf8'));
const resaved = async (format: number) =>
  JSON.parse([...snapshotText(await readPaths(fixture(format)))].join(''));

test('a snapshot of every released format opens whole', async () => {
  const { formatVersion: current } = await resaved(1);
  for (let format = 1; format <= current; format++)
    expect(await resaved(format)).toMatchObject({ ...frozen(format), formatVersion: current });
});

test('a field that would be blank in saved files comes with a new format', async () => {
  const { formatVersion: current } = await resaved(1);
  const { sections } = await resaved(current);

  for (const [name, section] of Object.entries(frozen(current).sections))
    expect(sections[name]).toEqual(section);
});
