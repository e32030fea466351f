import { UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import type { Cluster, Connection } from './connection.ts';
import type { ConnectionFlags } from './flags.ts';
import { findServiceAccount } from './in-cluster.ts';
import { type EntryKind, type Kubeconfig, loadKubeconfig } from './merge.ts';
import { readNamedFile, Settings } from './settings-file.ts';
import { identityOf, impersonationOf } from './user.ts';

const NOTHING = new Settings('');

/** Mirrors client-go's DirectClientConfig and its in-cluster fallback, less localhost:8080. */
export function resolveConnection(
  flags: ConnectionFlags,
  host: Host,
  serviceAccountFolder?: string,
): Connection {
  const kubeconfig = loadKubeconfig(flags, host);
  const contextName = flags.context || kubeconfig.currentContext;
  const context = contextName ? required(kubeconfig, 'context', contextName) : NOTHING;
  // A name that comes from the context may dangle, since flags can stand in for its entry.
  const entry = (kind: 'cluster' | 'user'): Settings =>
    flags[kind]
      ? required(kubeconfig, kind, flags[kind])
      : (kubeconfig[kind].get(context.text(kind) ?? '') ?? NOTHING);
  const clusterName = flags.cluster || context.text('cluster');
  const clusterEntry = entry('cluster');
  const userEntry = entry('user');

  const pod = findServiceAccount(host, serviceAccountFolder);
  const namespace = flags.namespace || context.text('namespace') || pod?.namespace || 'default';
  const impersonation = impersonationOf(userEntry, flags);
  const named = flags.server || clusterEntry.text('server');

  if (!named && !clusterName && pod) {
    const certificateAuthority = flags.certificateAuthority || pod.certificateAuthority;
    return {
      target: { context: undefined, server: pod.server, namespace },
      cluster: clusterOf(pod.server, NOTHING, { ...flags, certificateAuthority }),
      identity: flags.token ? { token: flags.token } : { tokenFile: pod.tokenFile },
      impersonation,
    };
  }

  const server = named || host.env.KUBERNETES_MASTER;
  if (!server) throw noServer(kubeconfig, contextName, clusterName);
  const cluster = clusterOf(server, clusterEntry, flags);
  const { url } = cluster;
  const userName = flags.user || context.text('user');
  return {
    target: {
      context: contextName,
      server: url.origin + url.pathname.replace(/\/+$/, ''),
      namespace,
    },
    cluster,
    // kubectl sends no credentials over plain HTTP.
    identity: url.protocol === 'https:' ? identityOf(userName, userEntry, flags) : {},
    impersonation,
  };
}

function required(kubeconfig: Kubeconfig, kind: EntryKind, name: string): Settings {
  const entry = kubeconfig[kind].get(name);
  if (entry) return entry;
  throw new UserError(
    `there is no ${kind} "${name}" in ${kubeconfig.paths.join(', ')}`,
    `Choose one with --${kind}. "kubectl config get-${kind}s" lists them.`,
  );
}

function clusterOf(server: string, entry: Settings, flags: ConnectionFlags): Cluster {
  // Either flag replaces all that the kubeconfig says about trust.
  const trust = flags.insecureSkipTlsVerify || flags.certificateAuthority ? NOTHING : entry;
  const insecure = flags.insecureSkipTlsVerify || trust.isOn('insecure-skip-tls-verify');
  const file = flags.certificateAuthority || trust.path('certificate-authority');
  const certificateAuthority =
    trust.base64('certificate-authority-data') ??
    (file ? readNamedFile('certificate authority', file) : undefined);
  if (insecure && certificateAuthority) {
    throw new UserError(
      'a certificate authority and insecure-skip-tls-verify are both set',
      'Keep only one of them.',
    );
  }
  return {
    url: serverUrl(server),
    certificateAuthority,
    insecure,
    tlsServerName:
      flags.tlsServerName || (flags.server ? undefined : entry.text('tls-server-name')),
    proxyUrl: entry.text('proxy-url'),
    disableCompression: flags.disableCompression || entry.isOn('disable-compression'),
    execExtension: entry
      .sections('extensions')
      .find((named) => named.text('name') === 'client.authentication.k8s.io/exec')?.values
      .extension,
  };
}

function serverUrl(server: string): URL {
  const address = server.includes('://') ? server : `http://${server}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new UserError(
    `the server "${server.replace(/[^/]*@/, '')}" is not an HTTP or HTTPS address`,
    'Write it like https://api.example.com:6443.',
  );
}

function noServer(kubeconfig: Kubeconfig, context?: string, cluster?: string): UserError {
  const paths = kubeconfig.paths.join(', ');
  if (cluster || context) {
    return new UserError(
      cluster
        ? `there is no server for the cluster "${cluster}" in ${paths}`
        : `the context "${context}" names no cluster`,
      'Correct the kubeconfig, or choose another context with --context.',
    );
  }
  if (kubeconfig.context.size > 0) {
    return new UserError(
      `no current context is set in ${paths}`,
      'Choose one with --context. "kubectl config get-contexts" lists them.',
    );
  }
  return new UserError(
    `found no kubeconfig with a context in ${paths || 'KUBECONFIG'}`,
    'Name one with --kubeconfig or KUBECONFIG.',
  );
}
