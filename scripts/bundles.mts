// What esbuild makes: the handlers, the command line, the engine, and one file of jsii's output with the libraries that it uses.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, join, resolve } from 'node:path';
import { type BuildOptions, type BuildResult, build, type Plugin } from 'esbuild';
import { propertiesFileSchema } from '../core/request/file-schema';

/** Every file that went into a bundle. */
export const bundledFiles = new Set<string>();

async function bundle(options: BuildOptions): Promise<BuildResult> {
  const result = await build({
    bundle: true,
    minify: true,
    platform: 'node',
    target: 'node20',
    // The AWS SDK's ES modules shake down to the commands that we use; its CommonJS build does not.
    mainFields: ['module', 'main'],
    // The libraries' licences ship whole, in one file.
    legalComments: 'none',
    logLevel: 'warning',
    metafile: true,
    ...options,
  });
  for (const file of Object.keys(result.metafile?.inputs ?? {})) bundledFiles.add(file);
  return result;
}

export async function bundleRunTime(): Promise<void> {
  for (const folder of ['dist/lambda', 'dist/cli', 'dist/engine']) rmSync(folder, { recursive: true, force: true });
  await bundleReport();
  const handlers = readdirSync('lambda').filter((name) => existsSync(`lambda/${name}/index.ts`));
  await Promise.all([bundleCli(), bundleEngine(), ...handlers.map(bundleHandler)]);
  writeFileSync('dist/properties.schema.json', JSON.stringify(propertiesFileSchema()));
}

/** As whole packages, synth's libraries would double the tarball and take longer to load. */
export async function bundleLibrary(): Promise<void> {
  const entry = 'dist/lib/index.js';
  const external = ['aws-cdk-lib', 'constructs', 'cdk-chat-completions/package.json'];
  // Names stay, for users' stack traces.
  const minified = { minify: false, minifyWhitespace: true, lineLimit: 200 };
  const { outputFiles = [] } = await bundle({
    entryPoints: [entry],
    external,
    plugins: [coreFromSource],
    ...minified,
    write: false,
  });
  for (const folder of ['dist/lib', 'dist/core']) {
    for (const file of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
      if (file.endsWith('.js')) rmSync(join(folder, file));
    }
  }
  writeFileSync(entry, outputFiles[0]?.text ?? '');
}

/** Only `lib` needs what jsii adds. From its source, `core` takes along just the parts of its libraries that it uses. */
const coreFromSource: Plugin = {
  name: 'core-from-source',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^(\.\.\/)+core\// }, ({ path, importer }) =>
      importer.startsWith(resolve('dist')) ? { path: resolve(`${path.replaceAll('../', '')}.ts`) } : undefined,
    ),
};

/** The report's page holds its script and style, so they come first, as text for the other bundles. */
async function bundleReport(): Promise<void> {
  const browsers: BuildOptions = {
    platform: 'browser',
    target: ['chrome111', 'firefox121', 'safari16.4'],
    mainFields: undefined,
  };
  const textOf = async (entry: string): Promise<string | undefined> =>
    (await bundle({ ...browsers, entryPoints: [`core/results/report/browser/${entry}`], write: false }))
      .outputFiles?.[0]?.text;
  mkdirSync('.cache', { recursive: true });
  writeFileSync(
    '.cache/report-browser.json',
    JSON.stringify({ script: await textOf('main.tsx'), style: await textOf('style.css') }),
  );
}

/** Takes the libraries that it requires on demand from the engine's folder, so that they ship once. */
function bundleCli(): Promise<unknown> {
  return bundle({
    entryPoints: ['bin/cli.ts'],
    outdir: 'dist/cli',
    outExtension: { '.js': '.mjs' },
    external: ['cdk-chat-completions/package.json'],
    format: 'esm',
    splitting: true,
    // Bundled CommonJS libraries still require Node's own modules.
    banner: { js: "import{createRequire as requireFrom}from'node:module';const require=requireFrom(import.meta.url);" },
    plugins: [splitOnDemand('dist/engine', '../engine', [builtinsWithoutRequire])],
  });
}

/** CommonJS, which both `import` and `require` load on every Node that we support. */
function bundleEngine(): Promise<unknown> {
  const outdir = 'dist/engine';
  const plugins = [builtinsWithoutRequire, splitOnDemand(outdir, '.', [builtinsWithoutRequire])];
  return bundle({ entryPoints: ['core/engine/index.ts'], outdir, plugins });
}

/** A user may bundle the engine again into an ES module, which has no `require` to load Node's own modules with. */
const builtinsWithoutRequire: Plugin = {
  name: 'builtins-without-require',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ path }) => (isBuiltin(path) ? { path, namespace: 'builtin' } : undefined));
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}')`,
    }));
  },
};

function bundleHandler(name: string): Promise<unknown> {
  const outdir = join('dist/lambda', name);
  // Lambda gives credentials in the environment, so the SDK never gets as far as its other sources.
  const external = [
    ...['http', 'ini', 'process', 'sso', 'web-identity'].map((source) => `@aws-sdk/credential-provider-${source}`),
    '@smithy/credential-provider-imds',
  ];
  // The SDK's `import('node:http')` would start Node's loader of ES modules, which a cold start can do without.
  const supported = { 'dynamic-import': false };
  return bundle({
    entryPoints: [`lambda/${name}/index.ts`],
    outdir,
    external,
    supported,
    plugins: [splitOnDemand(outdir)],
  });
}

/** Node parses all of a file before it runs any, so what our code requires on demand gets a file of its own. */
function splitOnDemand(outdir: string, requiredFrom = '.', plugins: Plugin[] = []): Plugin {
  return {
    name: 'split-on-demand',
    setup: ({ onResolve }) =>
      onResolve({ filter: /./ }, async ({ kind, importer, path, resolveDir }) => {
        if (kind !== 'require-call' || importer.includes('node_modules')) return undefined;
        const file = `${basename(path)}.js`;
        await bundle({
          stdin: { contents: `module.exports = require('${path}')`, resolveDir },
          outfile: join(outdir, file),
          plugins,
        });
        return { path: `${requiredFrom}/${file}`, external: true };
      }),
  };
}
