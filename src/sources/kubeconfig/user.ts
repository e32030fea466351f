import { UserError } from '../../errors.ts';
import type { ClientCertificate, Identity, Impersonation } from './connection.ts';
import type { ConnectionFlags } from './flags.ts';
import { readNamedFile, type Settings } from './settings-file.ts';

export function identityOf(
  name: string | undefined,
  user: Settings,
  flags: ConnectionFlags,
): Identity {
  const username = user.text('username') ?? '';
  const password = user.text('password') ?? '';
  const identity: Identity = {
    name,
    token: flags.token || user.text('token'),
    tokenFile: user.path('tokenFile'),
    basic: username || password ? `${username}:${password}` : undefined,
    certificate: certificateOf(user, flags),
    exec: user.section('exec'),
    authProvider: user.section('auth-provider'),
  };
  const both = (ways: string): UserError =>
    new UserError(`the user "${name}" has both ${ways}`, 'Keep only one of them.');
  if (identity.basic && (identity.token || identity.tokenFile))
    throw both('a token and a password');
  if (identity.exec && identity.authProvider) throw both('exec and auth-provider');
  return identity;
}

function certificateOf(user: Settings, flags: ConnectionFlags): ClientCertificate | undefined {
  const pem = (part: 'certificate' | 'key', flag: string | undefined): string | undefined => {
    const inline = flag ? undefined : user.base64(`client-${part}-data`);
    const file = flag || user.path(`client-${part}`);
    return (inline ?? (file && readNamedFile(`client ${part}`, file)))?.toString();
  };
  const cert = pem('certificate', flags.clientCertificate);
  if (cert === undefined) return undefined;
  const key = pem('key', flags.clientKey);
  if (key !== undefined) return { cert, key };
  throw new UserError(
    'the client certificate has no key',
    'Give it with --client-key, or as client-key in the kubeconfig.',
  );
}

export function impersonationOf(user: Settings, flags: ConnectionFlags): Impersonation | undefined {
  const name = flags.as || user.text('as');
  const uid = flags.asUid || user.text('as-uid');
  const groups = flags.asGroup ?? user.texts('as-groups');
  const extra = new Map([...savedExtra(user), ...flaggedExtra(flags)]);
  if (name) return { user: name, uid, groups, extra };
  if (!uid && groups.length === 0 && extra.size === 0) return undefined;
  throw new UserError(
    'a group, UID or extra cannot be impersonated without a user',
    'Name the user with --as.',
  );
}

function savedExtra(user: Settings): [string, string[]][] {
  const extra = user.section('as-user-extra');
  return extra ? Object.keys(extra.values).map((key) => [key, extra.texts(key)]) : [];
}

function flaggedExtra({ asUserExtra = [] }: ConnectionFlags): Map<string, string[]> {
  const extra = new Map<string, string[]>();
  for (const pair of asUserExtra) {
    const [key = '', ...value] = pair.split('=');
    extra.set(key, [...(extra.get(key) ?? []), value.join('=')]);
  }
  return extra;
}
