import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import { SECOND } from '../../../text/duration.ts';

/** In milliseconds since 1970. Undefined unless the token is a JWT that says so. */
export function tokenExpiry(token: string): number | undefined {
  try {
    return OpenIDConnectAuth.expirationFromToken(token) * SECOND || undefined;
  } catch {
    return undefined;
  }
}
