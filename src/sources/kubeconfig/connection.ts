import type { Target } from '../api/client.ts';
import type { Settings } from './settings-file.ts';

/** All that the kubeconfig, the environment and the flags say about reaching one cluster. */
export interface Connection {
  readonly target: Target;
  readonly cluster: Cluster;
  readonly identity: Identity;
  readonly impersonation: Impersonation | undefined;
}

export interface Cluster {
  readonly url: URL;
  readonly certificateAuthority?: Buffer;
  readonly insecure?: boolean;
  readonly tlsServerName?: string;
  readonly proxyUrl?: string;
  readonly disableCompression?: boolean;
  /** What the kubeconfig asks to pass on to a credential plugin. */
  readonly execExtension?: unknown;
}

export interface Identity {
  /** The kubeconfig's name for this user. */
  readonly name?: string;
  readonly token?: string;
  readonly tokenFile?: string;
  /** `USERNAME:PASSWORD`. */
  readonly basic?: string;
  readonly certificate?: ClientCertificate;
  readonly exec?: Settings;
  readonly authProvider?: Settings;
}

export interface ClientCertificate {
  readonly cert: string;
  readonly key: string;
}

export interface Impersonation {
  readonly user: string;
  readonly uid: string | undefined;
  readonly groups: readonly string[];
  readonly extra: ReadonlyMap<string, readonly string[]>;
}
