import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { dump } from 'js-yaml';
import { afterAll, describe, expect, onTestFinished } from 'vitest';
import { connect } from '../../src/sources/api/connect.ts';
import { selfSigned } from '../lab/certificates.ts';
import type { ControlPlane } from '../lab/control-plane.ts';
import { freePorts } from '../lab/daemon.ts';
import { FaultProxy } from '../lab/fault-proxy.ts';
import { clusterTests } from '../lab/fixtures.ts';
import type { RunOptions, Shell } from '../lab/shell.ts';
import { httpTunnel, listen, socksTunnel } from '../lab/tunnels.ts';

const certificates = mkdtempSync(join(tmpdir(), 'volume-doctor-certificates-'));
const trusted = selfSigned(certificates, 'trusted', '/CN=repairer/O=system:masters');
const stranger = selfSigned(certificates, 'stranger', '/CN=stranger');
afterAll(() => rmSync(certificates, { recursive: true }));

const EXEC_V1 = 'client.authentication.k8s.io/v1';
const base64 = (file: string) => readFileSync(file).toString('base64');
const jwt = (exp: number) =>
  `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.c2ln`;

/** A user's files and shell, beside the real cluster and a decoy that nothing should contact. */
class Desk {
  decoyRequests = 0;
  decoy!: { server: string };
  readonly lab: object;
  readonly cluster: ControlPlane;
  readonly shell: Shell;

  constructor(cluster: ControlPlane, shell: Shell) {
    this.cluster = cluster;
    this.shell = shell;
    this.lab = { server: cluster.server, 'certificate-authority': cluster.caFile };
  }

  write(name: string, content: string | Buffer | object) {
    const path = join(this.shell.home, name);
    const isText = typeof content === 'string' || Buffer.isBuffer(content);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, isText ? content : dump(content, { skipInvalid: true }), { mode: 0o700 });
    return path;
  }

  kubeconfig(name: string, { current = '', contexts = {}, clusters = {}, users = {} }) {
    const named = (kind: string, entries: object) =>
      Object.entries(entries).map(([name, entry]) => ({ name, [kind]: entry }));
    return this.write(name, {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': current,
      contexts: named('context', contexts),
      clusters: named('cluster', clusters),
      users: named('user', users),
    });
  }

  /** Makes a kubeconfig with one context the shell's. It is not in the working directory. */
  use(user: object = this.token('admin'), cluster: object = this.lab) {
    this.shell.env.KUBECONFIG = this.kubeconfig('configs/only', {
      current: 'only',
      contexts: { only: { cluster: 'only', user: 'me' } },
      clusters: { only: cluster },
      users: { me: user },
    });
  }

  token(user: string) {
    return { token: this.cluster.tokens[user] };
  }

  /** A credential plugin that prompts, records each run in `runs`, and returns this status. */
  plugin(status: object, settings = {}) {
    const reply = JSON.stringify({ apiVersion: EXEC_V1, kind: 'ExecCredential', status });
    this.write(
      'configs/bin/sign-in',
      `#!/bin/sh
      printf '%s\\n' "$* $REALM $KUBERNETES_EXEC_INFO" >> "$HOME/runs"
      echo 'Enter code 1234' >&2
      printf '%s' '${reply}'`,
    );
    const exec = { apiVersion: EXEC_V1, command: './bin/sign-in', interactiveMode: 'IfAvailable' };
    return { exec: { ...exec, ...settings } };
  }

  runs() {
    return readFileSync(join(this.shell.home, 'runs'), 'utf8').split('\n').filter(Boolean);
  }

  /** Lists nodes with kubectl and with the plugin, and gives who the API server saw both times. */
  async whoArrives(flags: string[] = [], options?: RunOptions) {
    const byKubectl = await this.#arrival('kubectl/', () =>
      this.shell.kubectl(['get', '--raw=/api/v1/nodes', ...flags], options),
    );
    const byPlugin = await this.#arrival('kubectl-volume-doctor', () =>
      this.shell.doctor(['nodes', ...flags], options),
    );
    expect(byPlugin).toEqual(byKubectl);
    return byPlugin;
  }

  /** What the plugin says when it fails, with this test's own paths and ports made constant. */
  async failure(flags: string[] = [], options?: RunOptions) {
    const { code, stdout, stderr } = await this.shell.doctor(['nodes', ...flags], options);
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    return stderr.replaceAll(this.shell.home, '~').replace(/127\.0\.0\.1:\d+/g, 'HOST');
  }

  async #arrival(agent: string, run: () => ReturnType<Shell['run']>) {
    const lists = () =>
      this.cluster
        .auditLog()
        .filter((event) => event.userAgent.startsWith(agent))
        .filter((event) => event.objectRef?.resource === 'nodes');
    const before = lists().length;
    const { code, stderr } = await run();
    expect(code, `${agent}: ${stderr}`).toBe(0);
    await expect.poll(() => lists().length, { timeout: 5000 }).toBeGreaterThan(before);
    const { user, impersonatedUser } = lists().at(-1);
    return { user: user.username, ...(impersonatedUser && { as: impersonatedUser }) };
  }
}

const test = clusterTests({ apiServerFlags: [`--client-ca-file=${trusted.cert}`] }).extend<{
  desk: Desk;
}>({
  desk: async ({ cluster, shell }, use) => {
    const rbac = 'rbac.authorization.k8s.io';
    const binding = {
      metadata: { name: 'reader' },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ apiGroup: rbac, kind: 'User', name: 'reader' }],
    };
    await cluster.api.send('POST', `/apis/${rbac}/v1/clusterrolebindings`, binding, [409]);
    const desk = new Desk(cluster, shell);
    const decoy = createHttpServer((_, response) => {
      desk.decoyRequests++;
      response.writeHead(400).end();
    });
    desk.decoy = { server: `http://${await listen(decoy)}` };
    await use(desk);
    expect(desk.decoyRequests).toBe(0);
  },
});

describe('reaches the same cluster as the same user as kubectl', () => {
  test('the first file to set the current context or an entry wins it whole', async ({ desk }) => {
    const first = desk.kubeconfig('first', {
      current: 'right',
      clusters: { shared: desk.lab },
      users: { me: desk.token('reader') },
    });
    const second = desk.kubeconfig('second', {
      current: 'wrong',
      contexts: { right: { cluster: 'shared', user: 'me' }, wrong: { cluster: 'decoy' } },
      clusters: { shared: { ...desk.decoy, 'proxy-url': desk.decoy.server }, decoy: desk.decoy },
      users: { me: { ...desk.token('admin'), as: 'nobody' } },
    });
    const KUBECONFIG = ['', 'missing', desk.write('empty', ''), first, second, first].join(':');

    expect(await desk.whoArrives([], { env: { KUBECONFIG } })).toEqual({ user: 'reader' });
  });

  test('--kubeconfig beats KUBECONFIG, which beats ~/.kube/config', async ({ desk, cluster }) => {
    desk.write('.kube/config', readFileSync(cluster.kubeconfig('reader')));
    expect(await desk.whoArrives()).toEqual({ user: 'admin' });
    expect(await desk.whoArrives([], { env: { KUBECONFIG: '' } })).toEqual({ user: 'reader' });

    desk.use({}, desk.decoy);
    expect(await desk.whoArrives(['--kubeconfig', '.kube/config'])).toEqual({ user: 'reader' });
  });

  test('flags choose the context, cluster, user, server and token', async ({ desk, cluster }) => {
    desk.shell.env.KUBECONFIG = desk.kubeconfig('config', {
      current: 'decoy',
      contexts: { decoy: { cluster: 'decoy', user: 'a' }, lab: { cluster: 'lab', user: 'r' } },
      clusters: { decoy: { ...desk.decoy, 'tls-server-name': 'decoy' }, lab: desk.lab },
      users: { a: desk.token('admin'), r: desk.token('reader') },
    });
    const token = `--token=${cluster.tokens.reader}`;
    const server = ['-s', cluster.server, '--certificate-authority', cluster.caFile];

    expect(await desk.whoArrives(['--context=lab'])).toEqual({ user: 'reader' });
    expect(await desk.whoArrives(['--cluster=lab'])).toEqual({ user: 'admin' });
    expect(await desk.whoArrives(['--context=lab', '--user=a'])).toEqual({ user: 'admin' });
    expect(await desk.whoArrives([...server, token])).toEqual({ user: 'reader' });
    expect(await desk.whoArrives([...server, token], { env: { KUBECONFIG: 'none' } })).toEqual({
      user: 'reader',
    });
  });

  test('paths start at the file that holds them; tokenFile beats token', async ({
    desk,
    cluster,
  }) => {
    desk.write('configs/ca.crt', readFileSync(cluster.caFile));
    desk.write('configs/token', `${cluster.tokens.reader}\n`);
    desk.use(
      { tokenFile: 'token', ...desk.token('admin') },
      { server: `${cluster.server}/`, 'certificate-authority': 'ca.crt' },
    );

    expect(await desk.whoArrives()).toEqual({ user: 'reader' });
    await desk.whoArrives([`--token=${cluster.tokens.admin}`]);
  });

  test('client certificates, inline or by flag', async ({ desk, cluster }) => {
    desk.use(
      { 'client-certificate-data': base64(trusted.cert), 'client-key-data': base64(trusted.key) },
      { server: cluster.server, 'certificate-authority-data': base64(cluster.caFile) },
    );
    expect(await desk.whoArrives()).toEqual({ user: 'repairer' });

    desk.use({ 'client-certificate': stranger.cert, 'client-key': stranger.key });
    const flags = [`--client-certificate=${trusted.cert}`, `--client-key=${trusted.key}`];
    expect(await desk.whoArrives(flags)).toEqual({ user: 'repairer' });
  });

  test("trust: the system's authorities, or none by flag", async ({ desk, cluster }) => {
    desk.use(undefined, { server: cluster.server });
    if (process.platform === 'linux') {
      await desk.whoArrives([], { env: { SSL_CERT_FILE: cluster.caFile } });
    }

    desk.use(undefined, { server: cluster.server, 'certificate-authority': stranger.cert });
    expect(await desk.whoArrives(['--insecure-skip-tls-verify'])).toEqual({ user: 'admin' });
  });

  test('impersonation, from the kubeconfig and from flags', async ({ desk }) => {
    desk.use({
      ...desk.token('admin'),
      as: 'Zoë 李',
      'as-groups': ['system:masters', 'a, b'],
      'as-user-extra': { 'example.com/reason': ['paged', 'again'] },
    });
    const extra = { 'example.com/reason': ['paged', 'again'] };

    expect((await desk.whoArrives()).as).toEqual({
      username: 'Zoë 李',
      groups: ['system:masters', 'a, b', 'system:authenticated'],
      extra,
    });
    const flags = ['--as=reader', '--as-uid=7', '--as-group=x', '--as-group=y'];
    expect((await desk.whoArrives(flags)).as).toMatchObject({
      username: 'reader',
      groups: ['x', 'y', 'system:authenticated'],
    });
  });

  test('a server with a path prefix', async ({ desk, cluster }) => {
    const proxy = await FaultProxy.start(cluster, (call) => {
      if (!/^\/k8s\/c-1\/\w/.test(call.path)) return call.refuse(404, 'NotFound');
      call.path = call.path.slice('/k8s/c-1'.length);
    });
    onTestFinished(() => proxy.stop());
    desk.use(undefined, { ...desk.lab, server: `${proxy.server}/k8s/c-1/` });

    expect((await desk.shell.doctor(['nodes'])).code).toBe(0);
  });

  test('kubectl proxy, which is sent no credentials', async ({ desk, shell }) => {
    const proxy = shell.spawn('kubectl', ['proxy', '--port=0']);
    onTestFinished(() => void proxy.kill());
    const [address] = /127\S+/.exec(String(await once(proxy.stdout, 'data'))) ?? [];
    desk.use(desk.token('reader'), { server: `http://${address}` });

    expect(await desk.whoArrives()).toEqual({ user: 'admin' });
    expect(await desk.whoArrives(['-s', `${address}`])).toEqual({ user: 'admin' });

    // It can also stand in for a plain HTTP proxy, which takes requests without a tunnel.
    desk.use({}, { server: desk.decoy.server, 'proxy-url': `http://${address}` });
    expect(await desk.whoArrives()).toEqual({ user: 'admin' });
  });

  test('proxy-url and HTTPS_PROXY', async ({ desk, cluster }) => {
    const [http, socks] = [await httpTunnel(cluster.server), await socksTunnel(cluster.server)];
    // Only the proxies know where this name leads.
    const behind = { ...desk.lab, server: 'https://lab.invalid', 'tls-server-name': 'kubernetes' };
    const HTTPS_PROXY = `http://me:p%40ss@${http.address}`;
    const tunnel = { target: 'lab.invalid:443', authorization: `Basic ${btoa('me:p@ss')}` };

    desk.use(undefined, behind);
    await desk.whoArrives([], { env: { HTTPS_PROXY, NO_PROXY: 'other.invalid,10.0.0.0/8' } });
    expect([http.asked[0], http.asked.at(-1)]).toEqual([tunnel, tunnel]);

    const env = { HTTPS_PROXY: desk.decoy.server };
    desk.use(undefined, { ...behind, 'proxy-url': `socks5://${socks.address}` });
    await desk.whoArrives([], { env });
    expect(new Set(socks.asked)).toEqual(new Set(['lab.invalid']));

    desk.use(undefined, { ...desk.lab, 'proxy-url': `http://${http.address}` });
    await desk.whoArrives([], { env: { NO_PROXY: '*' } });
    expect(http.asked.at(-1)?.target).toBe(new URL(cluster.server).host);
  });

  test('in a pod, its service account and namespace', async ({ desk, cluster, home }) => {
    copyFileSync(cluster.caFile, join(home, 'ca.crt'));
    desk.write('token', cluster.tokens.nobody);
    desk.write('namespace', 'runbooks');
    const { hostname, port } = new URL(cluster.server);
    const env = { HOME: home, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };

    // Not through kubectl: it looks only in /var/run/secrets, which no test may write.
    const client = await connect({}, { env } as any, { serviceAccountFolder: home });
    onTestFinished(() => client.close());

    expect(client.target).toEqual({ server: cluster.server, namespace: 'runbooks' });
    await expect(client.json({ path: '/api/v1/nodes' })).rejects.toThrow('User "nobody" cannot');
  });
});

describe('credential plugins', () => {
  test('one runs once, with what kubectl gives it, and its prompt shows', async ({ desk }) => {
    const extension = { name: 'client.authentication.k8s.io/exec', extension: { audience: 'x' } };
    const env = [{ name: 'REALM', value: 'prod' }];
    desk.use(
      desk.plugin(desk.token('reader'), { args: ['-a', 'b'], env, provideClusterInfo: true }),
      {
        ...desk.lab,
        extensions: [extension],
      },
    );

    expect(await desk.whoArrives()).toEqual({ user: 'reader' });
    const { stderr } = await desk.shell.doctor(['nodes']);

    const [byKubectl, ...byPlugin] = desk.runs();
    expect(byPlugin).toEqual([byKubectl, byKubectl]);
    expect(stderr).toContain('Enter code 1234');
  });

  test('one may return a certificate, and --token leaves it unused', async ({ desk, cluster }) => {
    const [clientCertificateData, clientKeyData] = [trusted.cert, trusted.key].map((file) =>
      readFileSync(file, 'utf8'),
    );
    desk.use(desk.plugin({ clientCertificateData, clientKeyData }));

    expect(await desk.whoArrives()).toEqual({ user: 'repairer' });
    expect(await desk.whoArrives(['--token', cluster.tokens.reader])).toEqual({ user: 'reader' });
    expect(desk.runs()).toHaveLength(2);
  });

  test.runIf(process.platform === 'linux')('one can read the terminal', async ({ desk, shell }) => {
    const reply = `{"apiVersion":"${EXEC_V1}","kind":"ExecCredential","status":{"token":"%s"}}`;
    const command = desk.write('ask', `#!/bin/sh\necho Token: >&2; read t; printf '${reply}' $t`);
    desk.use({ exec: { apiVersion: EXEC_V1, command, interactiveMode: 'Always' } });

    const terminal = shell.spawn('script', ['-qec', 'kubectl volume-doctor nodes', '/dev/null']);
    expect(String(await once(terminal.stdout, 'data'))).toContain('Token:');
    terminal.stdin.write(`${desk.cluster.tokens.reader}\n`);

    expect(await once(terminal, 'exit')).toEqual([0, null]);
    expect(await desk.failure()).toContain('needs a terminal');
  });

  test("one that kuberc's policy forbids does not run", async ({ desk }) => {
    desk.use(desk.plugin(desk.token('reader')));
    const allow = (command: string) =>
      desk.write('.kube/kuberc', {
        apiVersion: 'kubectl.config.k8s.io/v1beta1',
        kind: 'Preference',
        credentialPluginPolicy: 'Allowlist',
        credentialPluginAllowlist: [{ command }],
      });

    allow('sign-in');
    expect(await desk.failure()).toContain(
      'the policy in ~/.kube/kuberc does not allow the credential plugin ~/configs/bin/sign-in',
    );
    allow(join(desk.shell.home, 'configs/bin/sign-in'));
    expect((await desk.shell.doctor(['nodes'])).code).toBe(0);
    expect(desk.runs()).toHaveLength(1);
  });

  test('an expired OIDC token is refreshed once, and its successor saved', async ({
    desk,
    cluster,
  }) => {
    const fresh = jwt(Math.round(Date.now() / 1000) + 3600);
    const spent: unknown[] = [];
    const [cert, key] = ['crt', 'key'].map((end) =>
      readFileSync(cluster.caFile.replace(/crt$/, end)),
    );
    // A stand-in identity provider. The proxy stands in for an API server that trusts it.
    const provider = createHttpsServer({ cert, key }, async (request, response) => {
      const form = new URLSearchParams(await text(request));
      if (request.method === 'POST') spent.push(form.get('refresh_token'));
      const tokens = { access_token: 'a', id_token: fresh, refresh_token: 'second' };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ token_endpoint: `${issuer}/token`, ...tokens }));
    });
    const issuer = `https://${await listen(provider)}`;
    const proxy = await FaultProxy.start(cluster, ({ headers }) => {
      if (headers.authorization !== `Bearer ${fresh}`) return;
      headers.authorization = `Bearer ${cluster.tokens.reader}`;
    });
    onTestFinished(() => proxy.stop());
    const config = {
      'idp-issuer-url': issuer,
      'idp-certificate-authority': cluster.caFile,
      'client-id': 'kubectl',
      'id-token': jwt(1),
      'refresh-token': 'first',
    };
    desk.use({ 'auth-provider': { name: 'oidc', config } }, { ...desk.lab, server: proxy.server });

    expect((await desk.shell.doctor(['nodes'])).code).toBe(0);

    expect(readFileSync(desk.shell.env.KUBECONFIG, 'utf8')).toContain('refresh-token: second');
    expect(await desk.whoArrives()).toEqual({ user: 'reader' });
    expect(spent).toEqual(['first']);
  });
});

describe('says in one message what is wrong and what to do', () => {
  test('no kubeconfig', async ({ desk }) => {
    expect(await desk.failure([], { env: { KUBECONFIG: '' } })).toMatchInlineSnapshot(`
      "error: found no kubeconfig with a context in ~/.kube/config
      Name one with --kubeconfig or KUBECONFIG.
      "
    `);
  });

  test('an unreachable server', async ({ desk }) => {
    const [port] = await freePorts(1);
    expect(await desk.failure(['-s', `https://127.0.0.1:${port}`])).toMatchInlineSnapshot(`
      "error: cannot reach https://HOST: the connection was refused
      Check the address, your network or VPN, and that the cluster is running.
      "
    `);
  });

  test('a proxy that refuses', async ({ desk, cluster }) => {
    const { address } = await httpTunnel(cluster.server, 403);
    desk.use(undefined, { ...desk.lab, 'proxy-url': `http://me:secret@${address}` });
    expect(await desk.failure()).toMatchInlineSnapshot(`
      "error: cannot reach https://HOST (through the proxy HOST): the proxy answered 403
      Check proxy-url in the kubeconfig, or HTTPS_PROXY and NO_PROXY.
      "
    `);
  });

  test('a bad certificate', async ({ desk }) => {
    expect(await desk.failure(['--certificate-authority', stranger.cert])).toMatchInlineSnapshot(`
      "error: the certificate of https://HOST is not signed by an authority that the kubeconfig trusts
      Get a new kubeconfig if the cluster was rebuilt, or name its CA with --certificate-authority.
      "
    `);
    expect(await desk.failure(['--tls-server-name=other'])).toMatch(
      /^error: the certificate of https:\/\/HOST is for another name: .*\n.*--tls-server-name.\n$/,
    );
  });

  test('expired, untrusted or missing credentials', async ({ desk }) => {
    expect(await desk.failure(['--token', jwt(1_700_000_000)])).toMatchInlineSnapshot(`
      "error: https://HOST rejected the token: it expired at 2023-11-14T22:13:20Z
      Sign in again or get a new kubeconfig, then retry.
      "
    `);
    desk.use({ 'client-certificate': stranger.cert, 'client-key': stranger.key });
    expect(await desk.failure()).toMatchInlineSnapshot(`
      "error: https://HOST rejected the client certificate: it has expired, or is not valid for this cluster
      Sign in again or get a new kubeconfig, then retry.
      "
    `);
    expect(await desk.failure(['--client-key', trusted.key])).toMatchInlineSnapshot(`
      "error: the client certificate and key cannot be used: key values mismatch
      Check that both are PEM, and that the key belongs to the certificate and has no passphrase.
      "
    `);
    desk.use({});
    expect(await desk.failure()).toMatchInlineSnapshot(`
      "error: https://HOST wants credentials, and there are none for the user "me"
      Choose a context that has a user with --context, or give --token.
      "
    `);
  });

  test('a credential plugin that is not installed', async ({ desk }) => {
    desk.use(desk.plugin({}, { command: 'cloud-login', installHint: 'Get it from your cloud.' }));
    expect(await desk.failure()).toMatchInlineSnapshot(`
      "error: the credential plugin cloud-login was not found
      Get it from your cloud.
      "
    `);
  });

  test('a missing permission', async ({ desk, cluster }) => {
    expect(await desk.failure(['--token', cluster.tokens.nobody])).toMatch(
      /^error: .*User "nobody" cannot list resource "nodes".*\n.+\n$/,
    );
  });
});
