// Bundles the plugin into dist/. Installs the build tools first, so that it works on a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('.', import.meta.url)));

if (!existsSync('node_modules/esbuild')) {
  // The flags undo what `npm install --global` passes down to `prepare`.
  execSync('npm ci --global=false --prefix . --include=dev --ignore-scripts', {
    stdio: ['ignore', 2, 2],
  });
}

const { build } = await import('esbuild');

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: ['src/main.ts'],
  outdir: 'dist',
  bundle: true,
  // What is imported lazily lands in its own file, so help does not pay for the client library.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minifySyntax: true,
  minifyWhitespace: true,
  // Bundled CommonJS libraries require Node's own modules.
  banner: {
    js: "import{createRequire as bundleRequire}from'node:module';const require=bundleRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
