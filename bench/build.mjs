// Production bundles of the peer pages, written under the system's temporary directory.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import * as esbuild from 'esbuild';
import { history } from './content.mjs';

const HERE = import.meta.dirname;
export const WORK = join(tmpdir(), 'intab-bench');
export const SITE = join(WORK, 'site');
for (const dir of [SITE, join(WORK, 'shots')]) mkdirSync(dir, { recursive: true });

/** Brotli at quality 11, cached on disk because it is slow. */
export function brotli(data) {
  const path = join(WORK, `${createHash('sha1').update(data).digest('hex')}.br`);
  if (!existsSync(path)) writeFileSync(path, brotliCompressSync(data));
  return readFileSync(path);
}

export async function build({ name, entry, flags = {}, tailwind }) {
  const outdir = join(SITE, name);
  rmSync(outdir, { recursive: true, force: true });
  const { metafile } = await esbuild.build({
    absWorkingDir: HERE, entryPoints: { main: `pages/${entry}` }, outdir, metafile: true,
    bundle: true, minify: true, splitting: true, format: 'esm', target: 'es2022', jsx: 'automatic', logLevel: 'error',
    define: { 'process.env.NODE_ENV': '"production"', ...Object.fromEntries(Object.entries(flags).map(([k, v]) => [k, `${v}`])) },
    external: ['node:*', '*.woff2', '*.woff', '*.ttf'], alias: { process: './pages/empty.cjs' },
  });
  if (tailwind) execFileSync(join(HERE, 'node_modules/.bin/tailwindcss'), ['-m', '-i', `pages/${tailwind}`, '-o', join(outdir, 'main.css')], { cwd: HERE, stdio: 'pipe' });
  // Preload the entry's static imports, as Vite does, so that splitting adds no round trip.
  const [, main] = Object.entries(metafile.outputs).find(([path]) => path.endsWith('/main.js'));
  const preloads = main.imports.filter((i) => i.kind === 'import-statement' && !i.external).map((i) => `<link rel=modulepreload href=${i.path.split('/').pop()}>`);
  const css = existsSync(join(outdir, 'main.css')) ? '<link rel=stylesheet href=main.css>' : '';
  writeFileSync(join(outdir, 'index.html'), `<!doctype html><meta charset=utf-8><link rel=icon href=data:,>${css}${preloads.join('')}<body style="margin:0;height:100vh"><script type=module src=main.js></script>`);
  writeFileSync(join(SITE, 'history.json'), JSON.stringify(history()));
  for (const path of [...readdirSync(outdir), '../history.json']) brotli(readFileSync(join(outdir, path)));
}
