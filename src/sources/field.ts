import { isRecord } from '../inventory/trim.ts';

/** An object as it was parsed, before any check. */
export type Raw = Readonly<Record<string, unknown>>;

export function field(object: unknown, ...path: string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) ? value[key] : undefined), object);
}
