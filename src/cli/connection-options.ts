import { InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../text/duration.ts';

/** kubectl's own connection flags. Their values make a `ConnectionFlags`. */
export function connectionOptions(): Option[] {
  return [
    new Option('-n, --namespace <name>', 'the namespace to look in'),
    new Option('--kubeconfig <file>', 'the only kubeconfig file to read'),
    new Option('--context <name>', 'the kubeconfig context to use'),
    new Option('--cluster <name>', 'the kubeconfig cluster to use'),
    new Option('--user <name>', 'the kubeconfig user to use'),
    new Option('-s, --server <url>', 'the address of the API server'),
    new Option('--token <token>', 'a bearer token for the API server'),
    new Option('--certificate-authority <file>', "the CA that signed the server's certificate"),
    new Option('--client-certificate <file>', 'a client certificate'),
    new Option('--client-key <file>', "the client certificate's key"),
    new Option('--insecure-skip-tls-verify', "do not check the server's certificate"),
    new Option('--tls-server-name <name>', "the name to expect in the server's certificate"),
    new Option('--as <user>', 'the user to impersonate'),
    new Option('--as-uid <uid>', 'the UID to impersonate'),
    new Option('--as-group <group>', 'a group to impersonate; repeatable').argParser(append),
    new Option('--as-user-extra <key=value>', 'an extra to impersonate; repeatable').argParser(
      (pair: string, earlier?: string[]) => append(keyAndValue(pair), earlier),
    ),
    new Option(
      '--request-timeout <duration>',
      'how long one request may take, such as 30s; 0 waits for ever',
    ).argParser(timeout),
    new Option('--disable-compression', 'do not ask the server to compress responses'),
    new Option('--kuberc <file>', 'the kuberc file that holds the credential plugin policy'),
    new Option('--cache-dir <folder>', 'accepted as in kubectl; nothing is cached'),
    new Option('-v, --v <level>', 'above 0, show requests and timings').argParser(level),
  ];
}

function append(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function keyAndValue(pair: string): string {
  if (pair.indexOf('=') < 1) throw new InvalidArgumentError('Write it as KEY=VALUE.');
  return pair;
}

function timeout(text: string): number {
  // kubectl takes a bare number as seconds, for this flag only.
  const milliseconds = parseDuration(/^\d+$/.test(text) ? `${text}s` : text);
  if (milliseconds === undefined) {
    throw new InvalidArgumentError('Give a duration such as 30s or 2m, or 0 for no limit.');
  }
  return milliseconds;
}

function level(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a log level, such as -v 6.');
  return Number(text);
}
