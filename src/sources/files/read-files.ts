import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { messageOf, UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import type { Inventory } from '../../inventory/inventory.ts';
import { inventoryOfSnapshot, isSnapshot } from '../../inventory/snapshot.ts';

/** The inventory held by the paths of `--from`, where `-` is standard input. */
export async function readFiles(paths: readonly string[], host: Host): Promise<Inventory> {
  const [path, ...others] = paths;
  if (path === undefined || others.length > 0) throw new UserError('--from takes one snapshot');
  try {
    const bytes = await (path === '-' ? buffer(host.stdin) : readFile(path));
    const document: unknown = JSON.parse(
      new TextDecoder().decode(path.endsWith('.gz') ? gunzipSync(bytes) : bytes),
    );
    if (!isSnapshot(document)) throw new UserError('it is not a snapshot');
    return inventoryOfSnapshot(document);
  } catch (error) {
    throw new UserError(
      `cannot read ${path}: ${messageOf(error)}`,
      error instanceof UserError ? error.remedy : undefined,
    );
  }
}
