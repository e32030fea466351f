/** kubectl's connection flags as parsed. As in kubectl, an empty value is the same as none. */
export interface ConnectionFlags {
  readonly kubeconfig?: string;
  readonly kuberc?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly user?: string;
  readonly namespace?: string;
  readonly server?: string;
  readonly token?: string;
  readonly certificateAuthority?: string;
  readonly clientCertificate?: string;
  readonly clientKey?: string;
  readonly insecureSkipTlsVerify?: boolean;
  readonly tlsServerName?: string;
  readonly as?: string;
  readonly asUid?: string;
  readonly asGroup?: readonly string[];
  /** Each is `KEY=VALUE`. */
  readonly asUserExtra?: readonly string[];
  /** In milliseconds. 0 is no limit. */
  readonly requestTimeout?: number;
  readonly disableCompression?: boolean;
  /** The log level. */
  readonly v?: number;
}

/** Flags that name a server or an identity stay behind: a token must not go to another cluster. */
export function flagsForContext(flags: ConnectionFlags, context: string): ConnectionFlags {
  const { kubeconfig, kuberc, namespace, requestTimeout, disableCompression, v } = flags;
  return { kubeconfig, kuberc, namespace, requestTimeout, disableCompression, v, context };
}
