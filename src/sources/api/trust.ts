import { existsSync } from 'node:fs';
import tls from 'node:tls';
import { UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import type { Cluster } from '../kubeconfig/connection.ts';
import { readNamedFile } from '../kubeconfig/settings-file.ts';

/** Where Debian, Red Hat, SUSE, and Alpine or macOS keep the system's authorities. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The authorities that kubectl would trust: the kubeconfig's alone, else the system's. */
export function trustedAuthorities(cluster: Cluster, { env }: Host): string[] {
  if (cluster.insecure) return [];
  const named = cluster.certificateAuthority?.toString();
  if (named?.includes('-----BEGIN CERTIFICATE-----')) return [named];
  if (named !== undefined) {
    throw new UserError(
      'the certificate authority holds no PEM certificate',
      'Check --certificate-authority, or certificate-authority-data in the kubeconfig.',
    );
  }
  // Node by itself trusts only its built-in list, which lacks a company's own authority.
  const exists = (file: string | undefined): file is string => !!file && existsSync(file);
  const read = (file: string): string => readNamedFile('certificate bundle', file).toString();
  const system = [env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find(exists);
  return [
    ...(system ? [read(system)] : tls.rootCertificates),
    ...[env.NODE_EXTRA_CA_CERTS].filter(exists).map(read),
  ];
}
