import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from '../../host.ts';
import { readNamedFile } from './settings-file.ts';

interface ServiceAccount {
  readonly server: string;
  readonly tokenFile: string;
  readonly certificateAuthority: string | undefined;
  readonly namespace: string | undefined;
}

/** What Kubernetes gives a pod to reach its own cluster. Undefined outside a pod. */
export function findServiceAccount(
  { env }: Host,
  folder = '/var/run/secrets/kubernetes.io/serviceaccount',
): ServiceAccount | undefined {
  const { KUBERNETES_SERVICE_HOST: address, KUBERNETES_SERVICE_PORT: port } = env;
  if (!address || !port) return undefined;
  const [tokenFile, certificateAuthority, namespaceFile] = ['token', 'ca.crt', 'namespace']
    .map((name) => join(folder, name))
    .map((path) => (existsSync(path) ? path : undefined));
  if (!tokenFile) return undefined;
  return {
    server: `https://${address.includes(':') ? `[${address}]` : address}:${port}`,
    tokenFile,
    certificateAuthority,
    namespace:
      env.POD_NAMESPACE ||
      (namespaceFile && readNamedFile('namespace file', namespaceFile).toString().trim()),
  };
}
