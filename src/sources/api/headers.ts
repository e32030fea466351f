import type { OutgoingHttpHeaders } from 'node:http';
import { UserError } from '../../errors.ts';
import type { Connection, Impersonation } from '../kubeconfig/connection.ts';
import type { ApiRequest } from './client.ts';
import type { Credential } from './credentials/credentials.ts';

export function headersFor(
  request: ApiRequest,
  { cluster, impersonation }: Connection,
  credential: Credential,
): OutgoingHttpHeaders {
  const authorization = authorizationOf(credential, cluster.url);
  return {
    accept: request.accept ?? 'application/json',
    'user-agent': 'kubectl-volume-doctor',
    // The API server compresses only for exactly this value.
    ...(!cluster.disableCompression && { 'accept-encoding': 'gzip' }),
    ...(request.body !== undefined && {
      'content-type': request.contentType ?? 'application/json',
    }),
    ...(authorization && { authorization: headerValue(authorization, 'the token') }),
    ...(impersonation && impersonationHeaders(impersonation)),
  };
}

function authorizationOf({ token, basic }: Credential, url: URL): string | undefined {
  if (token) return `Bearer ${token}`;
  const pair = basic ?? (url.username && decodeURIComponent(`${url.username}:${url.password}`));
  return pair ? `Basic ${Buffer.from(pair).toString('base64')}` : undefined;
}

function impersonationHeaders({ user, uid, groups, extra }: Impersonation): OutgoingHttpHeaders {
  const fields: [string, readonly string[]][] = [
    ['user', [user]],
    ['uid', uid ? [uid] : []],
    ['group', groups],
  ];
  for (const [key, values] of extra) fields.push([`extra-${escapeKey(key)}`, values]);
  return Object.fromEntries(
    fields.map(([field, values]) => [
      `impersonate-${field}`,
      values.map((value) => headerValue(value, `the ${field} to impersonate`)),
    ]),
  );
}

/** Brackets are the only characters that are safe in a URL and not in a header's name. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}

/** Node writes headers as Latin-1, and the server reads them as UTF-8. */
function headerValue(text: string, what: string): string {
  if (!/\p{Cc}/u.test(text)) return Buffer.from(text).toString('latin1');
  throw new UserError(
    `${what} holds a line break or another control character`,
    'Remove it from the flag or the kubeconfig.',
  );
}
