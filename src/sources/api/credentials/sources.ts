import { UserError } from '../../../errors.ts';
import { readNamedFile } from '../../kubeconfig/settings-file.ts';
import type { CredentialSource, SignIn } from './credentials.ts';

/** Picks among a user's ways to sign in, in client-go's order. Only the one picked is loaded. */
export async function credentialSource(signIn: SignIn): Promise<CredentialSource> {
  const { token, tokenFile, basic, certificate, exec, authProvider } = signIn.connection.identity;
  if (tokenFile) return async () => ({ token: readToken(tokenFile, token), certificate });
  if (token || basic) return async () => ({ token, basic, certificate });
  if (authProvider) return (await import('./oidc.ts')).oidcSource(authProvider, signIn);
  if (exec && !certificate) return (await import('./exec.ts')).execSource(exec, signIn);
  return async () => ({ certificate });
}

/** The file wins over a token given beside it, which serves only if the file does not. */
function readToken(file: string, fallback: string | undefined): string {
  try {
    const token = readNamedFile('token file', file).toString().trim();
    if (!token) throw new UserError(`the token file ${file} is empty`, 'Put a token in it.');
    return token;
  } catch (error) {
    if (fallback) return fallback;
    throw error;
  }
}
