// Packs the built plugin as a release archive, and writes the krew manifest that installs it.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { InvalidArgumentError, program } from 'commander';
import { dump } from 'js-yaml';
import { pack } from 'tar-stream';

const NAME = 'volume-doctor';
const EXECUTABLE = 'dist/volume-doctor.cjs';
const FILES = [EXECUTABLE, 'LICENSE', 'dist/THIRD-PARTY-NOTICES.txt'];

const inProject = (path) => fileURLToPath(new URL(path, import.meta.url));
const { version, description, engines } = JSON.parse(readFileSync(inProject('package.json')));

function address(text) {
  if (/^https?:/.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('Give an HTTP or HTTPS address.');
}

const { url, homepage, out } = program
  .name('npm run release --')
  .requiredOption('--url <url>', 'where the archive will be downloaded from', address)
  .requiredOption('--homepage <url>', "the project's page", address)
  .option('--out <folder>', 'where to write', inProject('dist/release'))
  .parse()
  .opts();

const tar = pack();
for (const path of FILES) {
  // A fixed time gives the same checksum for the same build.
  const header = { name: basename(path), mode: path === EXECUTABLE ? 0o755 : 0o644 };
  tar.entry({ ...header, mtime: new Date('2000-01-01') }, readFileSync(inProject(path)));
}
tar.finalize();
const archive = gzipSync(await buffer(tar), { level: 9 });

const manifest = {
  apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
  kind: 'Plugin',
  metadata: { name: NAME },
  spec: {
    version: `v${version}`,
    homepage,
    shortDescription: 'Explain and safely repair stuck volumes',
    description: `${description}.\n`,
    caveats: `This plugin needs Node.js ${engines.node.replace('>=', '')} or later on PATH.

For tab completion, save a script in a folder on PATH:
  kubectl ${NAME} completion > ~/bin/kubectl_complete-volume_doctor
  chmod +x ~/bin/kubectl_complete-volume_doctor
`,
    platforms: [
      {
        // On Windows krew links only an .exe.
        selector: {
          matchExpressions: [{ key: 'os', operator: 'In', values: ['darwin', 'linux'] }],
        },
        uri: url,
        sha256: createHash('sha256').update(archive).digest('hex'),
        bin: basename(EXECUTABLE),
      },
    ],
  },
};

mkdirSync(out, { recursive: true });
for (const [name, content] of [
  [`kubectl-${NAME}-v${version}.tar.gz`, archive],
  [`${NAME}.yaml`, dump(manifest, { lineWidth: -1 })],
]) {
  writeFileSync(join(out, name), content);
  process.stdout.write(`${join(out, name)}\n`);
}
