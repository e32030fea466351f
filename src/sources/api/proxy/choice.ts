import { BlockList, isIP } from 'node:net';
import { UserError } from '../../../errors.ts';
import type { Cluster } from '../../kubeconfig/connection.ts';

/** The proxy that kubectl would use: `proxy-url`, else what Go's ProxyFromEnvironment gives. */
export function proxyFor({ url, proxyUrl }: Cluster, env: NodeJS.ProcessEnv): URL | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, 'proxy-url in the kubeconfig');
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const address = env[variable] || env[variable.toLowerCase()];
  if (!address || bypassesProxy(url, env.NO_PROXY || env.no_proxy || '')) return undefined;
  return parseProxy(address.includes('://') ? address : `http://${address}`, variable);
}

/** A URL's host without the brackets that an IPv6 address has there. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function parseProxy(address: string, setting: string): URL {
  if (/^(https?|socks5h?):\/\/./i.test(address) && URL.canParse(address)) return new URL(address);
  // The address is not quoted, since it may hold a password.
  throw new UserError(
    `${setting} is not the address of a proxy`,
    'Write it like http://proxy.example.com:3128. The scheme can be http, https or socks5.',
  );
}

function bypassesProxy(url: URL, noProxy: string): boolean {
  const host = hostOf(url);
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  if (host === 'localhost') return true;
  return ['127.0.0.0/8', '::1', ...noProxy.toLowerCase().split(',')].some((written) => {
    const entry = written.trim();
    if (entry === '*') return true;
    const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
    const pattern = bracketed ?? plain ?? entry;
    if (!pattern || (onlyPort && onlyPort !== port)) return false;
    return isIP(host) ? isInRange(host, pattern) : isInDomain(host, pattern);
  });
}

function isInRange(address: string, range: string): boolean {
  const [, network = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(network) !== isIP(address)) return false;
  const [family, width] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(bits ?? width);
  if (prefix > width) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, prefix, family);
  return subnet.check(address, family);
}

/** A leading `.` or `*.` matches only what is below the domain. */
function isInDomain(host: string, pattern: string): boolean {
  const domain = pattern.replace(/^\*\./, '.');
  return host === domain || host.endsWith(domain.startsWith('.') ? domain : `.${domain}`);
}
