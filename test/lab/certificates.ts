import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** A new self-signed certificate. A server that lists it as an authority accepts it from a client. */
export function selfSigned(folder: string, name: string, subject: string) {
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const newKey = ['-newkey', 'rsa:2048', '-nodes', '-keyout', key];
  execFileSync('openssl', ['req', '-x509', ...newKey, '-subj', subject, '-out', cert], {
    stdio: 'pipe',
  });
  return { cert, key };
}
