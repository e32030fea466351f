import { X509Certificate } from 'node:crypto';
import type { Identity } from '../../kubeconfig/connection.ts';
import type { Credential } from './credentials.ts';

/** The server never says why it turned credentials down, so this looks at what was sent. */
export function explainRejection(
  { token, basic, certificate }: Credential,
  { name }: Identity,
  server: URL,
): { cause: string; remedy: string } {
  if (!token && !basic && !certificate) {
    return {
      cause: `wants credentials, and there are none${name ? ` for the user "${name}"` : ''}`,
      remedy:
        server.protocol === 'https:'
          ? 'Choose a context that has a user with --context, or give --token.'
          : 'Credentials are never sent over plain HTTP. Use an https:// address.',
    };
  }
  const what = token ? 'token' : certificate ? 'client certificate' : 'password';
  const expiry = expiryOf(token, certificate?.cert);
  const why =
    expiry && expiry.getTime() < Date.now()
      ? `it expired at ${expiry.toISOString().replace(/\.\d+/, '')}`
      : 'it has expired, or is not valid for this cluster';
  return {
    cause: `rejected the ${what}: ${why}`,
    remedy: 'Sign in again or get a new kubeconfig, then retry.',
  };
}

function expiryOf(token: string | undefined, cert: string | undefined): Date | undefined {
  try {
    if (!token) return new Date(new X509Certificate(cert ?? '').validTo);
    const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
    return new Date((JSON.parse(claims) as { exp: number }).exp * 1000);
  } catch {
    return undefined;
  }
}
