import { ifPresent } from '../inventory/collection.ts';
import { unique } from '../inventory/index-by.ts';
import type { Mount } from '../inventory/mounts.ts';
import type { Pod } from '../inventory/objects/pod.ts';
import type { Claim } from '../inventory/objects/storage.ts';

export function podsIn(mounts: readonly Mount[]): Pod[] {
  return unique(mounts.map(({ pod }) => pod));
}

/** Those that exist. */
export function claimsIn(mounts: readonly Mount[]): Claim[] {
  return unique(mounts.flatMap(({ claim }) => ifPresent(claim) ?? []));
}
