import { X509Certificate } from 'node:crypto';
import { formatTime } from '../../../text/duration.ts';
import type { Identity } from '../../kubeconfig/connection.ts';
import type { Credential } from './credentials.ts';
import { tokenExpiry } from './token-expiry.ts';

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
  const expiry = token ? tokenExpiry(token) : certificateExpiry(certificate?.cert);
  const why =
    expiry && expiry < Date.now()
      ? `it expired at ${formatTime(expiry)}`
      : 'it has expired, or is not valid for this cluster';
  return {
    cause: `rejected the ${what}: ${why}`,
    remedy: 'Sign in again or get a new kubeconfig, then retry.',
  };
}

function certificateExpiry(cert = ''): number | undefined {
  try {
    return Date.parse(new X509Certificate(cert).validTo);
  } catch {
    return undefined;
  }
}
