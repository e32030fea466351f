import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

const PROGRAMS = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
] as const;
const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const DEFAULT_VERSION = '1.34.3';

export type Binaries = Record<(typeof PROGRAMS)[number], string>;

export const CACHE = join(
  process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
  'kubectl-volume-doctor',
);

export const HOW_TO_GET = `The tests on a real control plane need ${PROGRAMS.join(', ')}.
Put them on PATH, or name their folder in VOLUME_DOCTOR_TEST_BIN, or install one of
${INSTALLERS.join(', ')} so that the tests can get them from conda-forge.`;

const pathFolders = () => (process.env.PATH ?? '').split(delimiter).filter(Boolean);

export function which(program: string, folders = pathFolders()) {
  return folders.map((folder) => join(folder, program)).find(existsSync);
}

function allIn(folders: string[]) {
  const found = PROGRAMS.map((program) => [program, which(program, folders)]);
  return found.every(([, path]) => path) ? (Object.fromEntries(found) as Binaries) : undefined;
}

/** That exact release, from the cache or else from conda-forge. */
export function installBinaries(version: string) {
  const prefix = join(CACHE, `kubernetes-${version}`);
  const cached = () => allIn([join(prefix, 'bin')]);
  const installer = INSTALLERS.map((name) => which(name)).find(Boolean);
  if (cached() || !installer) return cached();

  console.error(`Installing Kubernetes ${version} into ${prefix}`);
  mkdirSync(CACHE, { recursive: true });
  const channel = ['--override-channels', '-c', 'conda-forge'];
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  try {
    execFileSync(installer, ['create', '-q', '-y', '-p', prefix, ...channel, ...packages], {
      stdio: ['ignore', 2, 2],
    });
  } catch (error) {
    console.error(`${installer} failed: ${error}`);
  }
  return cached();
}

export function findBinaries() {
  const { VOLUME_DOCTOR_TEST_BIN: folder, VOLUME_DOCTOR_TEST_KUBERNETES: version } = process.env;
  if (folder) {
    const named = allIn([folder]);
    if (!named) throw new Error(`VOLUME_DOCTOR_TEST_BIN must hold ${PROGRAMS.join(', ')}`);
    return named;
  }
  if (version) return installBinaries(version);
  return allIn(pathFolders()) ?? installBinaries(DEFAULT_VERSION);
}

export function requireBinaries() {
  const binaries = findBinaries();
  if (!binaries) throw new Error(HOW_TO_GET);
  return binaries;
}
