import { delimiter } from 'node:path';
import { UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import { unique } from '../../inventory/index-by.ts';
import type { ConnectionFlags } from './flags.ts';
import { inKubeFolder, readSettings, Settings } from './settings-file.ts';

export type EntryKind = 'context' | 'cluster' | 'user';

export interface Kubeconfig extends Record<EntryKind, ReadonlyMap<string, Settings>> {
  /** Every path that was tried, whether or not it exists. */
  readonly paths: readonly string[];
  readonly currentContext: string | undefined;
}

/** Mirrors client-go's ClientConfigLoadingRules.Load: the first file to set a thing wins it whole. */
export function loadKubeconfig(flags: ConnectionFlags, host: Host): Kubeconfig {
  const paths = kubeconfigPaths(flags, host);
  const files = paths.flatMap((path) =>
    readSettings('kubeconfig', path, flags.kubeconfig ? 'required' : 'optional').slice(0, 1),
  );
  for (const file of files) checkKind(file);
  const merged = (kind: EntryKind): Map<string, Settings> =>
    new Map(files.toReversed().flatMap((file) => [...entriesOf(file, kind)]));
  return {
    paths,
    currentContext: files.map((file) => file.text('current-context')).find(Boolean),
    context: merged('context'),
    cluster: merged('cluster'),
    user: merged('user'),
  };
}

function kubeconfigPaths(flags: ConnectionFlags, host: Host): string[] {
  if (flags.kubeconfig) return [flags.kubeconfig];
  if (!host.env.KUBECONFIG) return [inKubeFolder('config', host)];
  return unique(host.env.KUBECONFIG.split(delimiter).filter(Boolean));
}

function checkKind(file: Settings): void {
  const kind = file.text('kind') ?? 'Config';
  if (kind !== 'Config') {
    throw new UserError(
      `${file.file} is not a kubeconfig: its kind is ${kind}`,
      'Name a kubeconfig in --kubeconfig or KUBECONFIG.',
    );
  }
}

function entriesOf(file: Settings, kind: EntryKind): Map<string, Settings> {
  const entries = new Map<string, Settings>();
  for (const entry of file.sections(`${kind}s`)) {
    const name = entry.text('name') ?? '';
    if (entries.has(name)) {
      throw new UserError(
        `${file.file} has two ${kind}s named "${name}"`,
        'Remove or rename one of them.',
      );
    }
    entries.set(name, entry.section(kind) ?? new Settings(file.file));
  }
  return entries;
}
