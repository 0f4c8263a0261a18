// Builds all that the package ships.
import { execSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateDtsBundle } from 'dts-bundle-generator';
import { bundledFiles, bundleLibrary, bundleRunTime } from './bundles.mjs';

rmSync('dist', { recursive: true, force: true });
// Its output goes to stderr, as `npm pack` prints the tarball's name on stdout.
// We develop on a newer CDK than our oldest peer, which `npm run test:package` tries.
execSync('jsii --silence-warnings=reserved-word --silence-warnings=metadata/missing-dev-dependency', {
  stdio: ['ignore', 2, 2],
});
await bundleLibrary();
await bundleRunTime();
writeFileSync('dist/engine/index.d.ts', engineTypes());
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences());

/** One file with only the types that the engine exports, so that users need none of our libraries' types. */
function engineTypes(): string {
  const entry = { filePath: 'core/engine/index.ts', output: { noBanner: true, exportReferencedTypes: false } };
  return generateDtsBundle([entry], { preferredConfigPath: 'tsconfig.json' }).join('');
}

/** Each licence text once, under the bundled packages that carry it. */
function licences(): string {
  const folders = new Set(
    [...bundledFiles].flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const byText = new Map<string, string[]>();
  for (const folder of [...folders].sort()) {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const text =
      files.map((file) => readFileSync(join(folder, file), 'utf8').trim()).join('\n\n') || `Licence: ${license}`;
    byText.set(text, [...(byText.get(text) ?? []), `${name} ${version}`]);
  }
  return [...byText].map(([text, packages]) => `${packages.join(', ')}\n\n${text}\n`).join(`\n${'='.repeat(80)}\n\n`);
}
