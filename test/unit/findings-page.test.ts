import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { AVOID } from '../../src/findings/codes.ts';

test('the page of findings has one full row for each code, and no other', () => {
  const page = readFileSync(new URL('../../docs/findings.md', import.meta.url), 'utf8');
  const tables = page.slice(page.indexOf('## Codes'), page.indexOf('## Severity'));

  const codes = [...tables.matchAll(/^\| `(\w+)` +(?:\| \S[^|]+){4}\|$/gm)].map(([, code]) => code);

  expect(codes.sort()).toEqual(Object.keys(AVOID).sort());
});
