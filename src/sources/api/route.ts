import { setMaxListeners } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import tls from 'node:tls';
import { messageOf, UserError } from '../../errors.ts';
import type { Host } from '../../host.ts';
import type { ClientCertificate, Cluster } from '../kubeconfig/connection.ts';
import type { AgentMaker } from './proxy/agents.ts';
import { hostOf, proxyFor } from './proxy/choice.ts';
import { trustedAuthorities } from './trust.ts';

/** Load balancers drop quiet connections unannounced, and a write sent on one cannot be retried. */
const SPARE_CONNECTION_MS = 10_000;

/** The way to one API server: its address, any proxy, TLS, and the connections kept alive. */
export class Route {
  readonly proxy: URL | undefined;
  readonly protocol: typeof http | typeof https;
  readonly #cluster: Cluster;
  readonly #authorities: string[] | undefined;
  readonly #viaProxy: AgentMaker | undefined;
  /** A connection is bound to the client certificate that opened it. */
  readonly #byCertificate = new Map<string | undefined, https.RequestOptions>();
  readonly #agents: http.Agent[] = [];
  readonly #closing = new AbortController();

  static async to(cluster: Cluster, host: Host): Promise<Route> {
    const proxy = proxyFor(cluster, host.env);
    const usesTls = cluster.url.protocol === 'https:' || proxy?.protocol === 'https:';
    const authorities = usesTls ? trustedAuthorities(cluster, host) : undefined;
    const makeAgent =
      proxy && (await import('./proxy/agents.ts')).agentMaker(proxy, cluster.url, authorities);
    return new Route(cluster, authorities, proxy, makeAgent);
  }

  private constructor(
    cluster: Cluster,
    authorities?: string[],
    proxy?: URL,
    viaProxy?: AgentMaker,
  ) {
    this.proxy = proxy;
    this.protocol = cluster.url.protocol === 'https:' ? https : http;
    this.#cluster = cluster;
    this.#authorities = authorities;
    this.#viaProxy = viaProxy;
    setMaxListeners(0, this.#closing.signal);
  }

  optionsFor(certificate: ClientCertificate | undefined): https.RequestOptions {
    const known = this.#byCertificate.get(certificate?.cert);
    if (known) return known;
    const { url } = this.#cluster;
    const pooling = { keepAlive: true, timeout: SPARE_CONNECTION_MS };
    // An agent cannot destroy a socket that still waits for the proxy's answer. The signal can.
    const agent =
      this.#viaProxy?.({ ...pooling, signal: this.#closing.signal }) ??
      new this.protocol.Agent(pooling);
    const options = {
      agent,
      protocol: url.protocol,
      host: hostOf(url),
      port: url.port || (url.protocol === 'https:' ? 443 : 80),
      defaultPort: url.protocol === 'https:' ? 443 : 80,
      ...(url.protocol === 'https:' && this.#tlsOptions(certificate)),
    };
    this.#agents.push(agent);
    this.#byCertificate.set(certificate?.cert, options);
    return options;
  }

  close(): void {
    for (const agent of this.#agents) agent.destroy();
    this.#closing.abort();
  }

  #tlsOptions(certificate: ClientCertificate | undefined): tls.ConnectionOptions {
    const { url, tlsServerName = hostOf(url), insecure } = this.#cluster;
    // Go trusts an intermediate authority without its root.
    const trust = { ca: this.#authorities, allowPartialTrustChain: true };
    try {
      return {
        secureContext: tls.createSecureContext({ ...trust, ...certificate }),
        rejectUnauthorized: !insecure,
        servername: isIP(tlsServerName) ? '' : tlsServerName,
        // Through a proxy, Node would check an IP address against the proxy's name instead.
        checkServerIdentity: (_, presented): Error | undefined =>
          tls.checkServerIdentity(tlsServerName, presented),
      };
    } catch (error) {
      throw new UserError(
        `the client certificate and key cannot be used: ${messageOf(error).replace(/^error:.*:/, '')}`,
        'Check that both are PEM, and that the key belongs to the certificate and has no passphrase.',
      );
    }
  }
}
