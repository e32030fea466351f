import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, join, normalize } from 'node:path';
import { UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import type { ConnectionFlags } from './flags.ts';
import { inKubeFolder, readSettings, type Settings } from './settings-file.ts';

/**
 * Throws unless the user's kuberc lets this credential plugin run. kubectl starts its own plugins
 * before it reads that file, so the policy holds only if it is enforced here.
 */
export function checkPluginPolicy(command: string, flags: ConnectionFlags, host: Host): void {
  const preferences = readKuberc(flags, host);
  if (!preferences) return;
  const policy = preferences.text('credentialPluginPolicy') ?? 'AllowAll';
  const allowlist = preferences
    .sections('credentialPluginAllowlist')
    .flatMap((entry) => entry.text('command') ?? entry.text('name') ?? []);

  if (policy === 'AllowAll' && allowlist.length === 0) return;
  if (policy === 'Allowlist') {
    const program = findProgram(command, host);
    if (allowlist.some((allowed) => findProgram(allowed, host) === program)) return;
  } else if (policy !== 'DenyAll') {
    throw new UserError(
      `the credential plugin policy in ${preferences.file} is not valid`,
      'Set credentialPluginPolicy to AllowAll, DenyAll or Allowlist. Only Allowlist takes a list.',
    );
  }
  throw new UserError(
    `the policy in ${preferences.file} does not allow the credential plugin ${command}`,
    'If you trust it, set credentialPluginPolicy to Allowlist and add it to credentialPluginAllowlist.',
  );
}

function readKuberc(flags: ConnectionFlags, host: Host): Settings | undefined {
  if (host.env.KUBERC === 'off' || host.env.KUBECTL_KUBERC === 'false') return undefined;
  const named = flags.kuberc || host.env.KUBERC;
  const documents = named
    ? readSettings('kuberc', named, 'required')
    : readSettings('kuberc', inKubeFolder('kuberc', host), 'optional');
  return documents.find(
    ({ values }) => values.credentialPluginPolicy || values.credentialPluginAllowlist,
  );
}

/** The path that a command stands for, or the command itself if PATH does not have it. */
export function findProgram(command: string, { env }: Host): string {
  if (basename(command) !== command) return normalize(command);
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, command)).find(isProgram) ?? command;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
