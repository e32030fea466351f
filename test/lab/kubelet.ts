import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  chownSync,
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { type Binaries, which } from './binaries.ts';
import type { ControlPlane } from './control-plane.ts';
import { startDaemon } from './daemon.ts';
import type { NodeNetwork } from './kubelet-network.ts';
import { node } from './objects.ts';

const PATH = '/usr/sbin:/usr/bin:/sbin:/bin';
const IS_ROOT = process.getuid?.() === 0;
const NOBODY = 65534;
/** A kubelet changes kernel settings, so it never runs as the real root. */
const ISOLATED = [
  ...(IS_ROOT ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : []),
  ...['unshare', '--user', '--map-root-user', '--net', '--uts', '--mount', '--pid'],
  ...['--mount-proc', '--kill-child'],
];

const PREPARE = `
  for folder in /var/lib /run; do mount -t tmpfs tmpfs "$folder"; done
  mount --bind "$FOLDER/log" /var/log
  ip link set lo up
  ip address add "$ADDRESS/32" dev lo
  exec "$@"`;

/** There is no journal daemon here, so this stands in for journalctl over the kubelet's own log. */
const JOURNALCTL = `#!/bin/sh
pattern=.
for word; do case $word in --field) echo kubelet.service; exit;; --grep=*) pattern=\${word#*=};; esac; done
grep -P -- "$pattern" "$LOG" | sed "s/^/$(LC_ALL=C date -u '+%b %d %T.%6N') localhost kubelet[1]: /"
`;

const kubeletOf = (binaries: Binaries) => join(dirname(binaries['kube-apiserver']), 'kubelet');

/** Why no kubelet can run on this machine, if none can. */
export function whyNoKubelet(binaries: Binaries | null) {
  if (!binaries || !existsSync(kubeletOf(binaries))) return 'no kubelet beside kube-apiserver';
  if (process.platform !== 'linux') return 'a kubelet needs Linux';
  if (!which('ip', PATH.split(':'))) return 'no ip program: install iproute2';
  const [program, ...args] = [...ISOLATED, 'ip', 'link', 'set', 'lo', 'up'];
  const { status, stderr, error } = spawnSync(program, args, { env: { PATH }, encoding: 'utf8' });
  return status === 0 ? undefined : `no unprivileged namespaces: ${error?.message ?? stderr}`;
}

export interface KubeletOptions {
  /** Its enableControllerAttachDetach. */
  managed?: boolean;
  logQuery?: boolean;
  /** `file` is /var/log/kubelet.log, and `elsewhere` is out of the API's reach. */
  logTo?: 'file' | 'journal' | 'elsewhere';
  verbosity?: number;
  /** Merged into its KubeletConfiguration. */
  config?: object;
}

/** A real kubelet, unprivileged and in namespaces of its own, once it has registered and serves. */
export async function startKubelet(
  cluster: ControlPlane,
  network: NodeNetwork,
  name: string,
  { managed = true, logQuery = false, logTo = 'file', verbosity = 2, config }: KubeletOptions = {},
) {
  const folder = mkdtempSync(join(tmpdir(), 'volume-doctor-kubelet-'));
  const at = (path: string) => join(folder, path);
  for (const path of ['log', 'bin', 'lib']) mkdirSync(at(path));
  // The originals may be under a home folder that `nobody` cannot enter.
  share(kubeletOf(cluster.binaries), at('kubelet'));
  share(process.execPath, at('node'));
  for (const library of nodeLibraries()) share(library, at(`lib/${basename(library)}`));
  copyFileSync(fileURLToPath(new URL('kubelet-node.mjs', import.meta.url)), at('node.mjs'));
  copyFileSync(cluster.caFile, at('ca.crt'));
  const kubeconfig = readFileSync(cluster.kubeconfig('control-plane'), 'utf8');
  writeFileSync(at('kubeconfig'), kubeconfig.replace(cluster.caFile, at('ca.crt')));
  if (logTo === 'journal') writeFileSync(at('bin/journalctl'), JOURNALCTL, { mode: 0o755 });
  writeFileSync(
    at('config.json'),
    JSON.stringify({
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      enableControllerAttachDetach: managed,
      ...(logQuery && { enableSystemLogQuery: true }),
      featureGates: { KubeletInUserNamespace: true, ...(logQuery && { NodeLogQuery: true }) },
      logging: { verbosity },
      cgroupsPerQOS: false,
      failSwapOn: false,
      localStorageCapacityIsolation: false,
      makeIPTablesUtilChains: false,
      enforceNodeAllocatable: [],
      authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
      authorization: { mode: 'AlwaysAllow' },
      volumePluginDir: '/var/lib/volume-plugins',
      ...config,
    }),
  );

  const { port } = new URL(cluster.server);
  const toApiServer = createServer((client) =>
    pipeline(client, connect(Number(port), '127.0.0.1'), client, () => {}),
  ).listen({ path: at('api.sock'), writableAll: true });
  await once(toApiServer, 'listening');

  const address = network.address({ socket: at('kubelet.sock') });
  const logFile = at(logTo === 'file' ? 'log/kubelet.log' : 'kubelet.log');
  writeFileSync(logFile, '');
  if (IS_ROOT) for (const path of [folder, at('log')]) chownSync(path, NOBODY, NOBODY);
  const [program, ...args] = [
    ...[...ISOLATED, 'sh', '-ec', PREPARE, 'sh'],
    ...['env', `LD_LIBRARY_PATH=${at('lib')}`, at('node'), at('node.mjs'), folder, port],
    at('kubelet'),
    `--config=${at('config.json')}`,
    `--kubeconfig=${at('kubeconfig')}`,
    '--container-runtime-endpoint=unix:///run/runtime.sock',
    `--hostname-override=${name}`,
    `--node-ip=${address}`,
  ];
  const env = { PATH: `${at('bin')}:${PATH}`, FOLDER: folder, ADDRESS: address, LOG: logFile };
  const daemon = startDaemon(program, args, logFile, env);
  const stop = async () => {
    await daemon.stop();
    toApiServer.close();
    rmSync(folder, { recursive: true, force: true });
  };
  const serves = async () => {
    const { status } = (await cluster.api.get(node(name))) ?? {};
    if (!status?.addresses?.some((each) => each.address === address)) return false;
    return cluster.api
      .send('GET', `/api/v1/nodes/${name}/proxy/healthz`)
      .then(Boolean, () => false);
  };
  try {
    await daemon.until(serves, 60_000);
  } catch (error) {
    await stop();
    throw error;
  }
  return { readLog: daemon.readLog, stop };
}

/** What this Node loads from outside the system's folders, such as its own libnode.so. */
function nodeLibraries() {
  const { stdout } = spawnSync('ldd', [process.execPath], { encoding: 'utf8' });
  return stdout?.match(/(?<==> )(?!(\/usr)?\/lib)\/.*(?= \()/g) ?? [];
}

function share(program: string, path: string) {
  try {
    linkSync(realpathSync(program), path);
  } catch {
    copyFileSync(program, path);
  }
}
