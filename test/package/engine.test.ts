import { copyFileSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { devDependencies } from '../../package.json';
import { echo } from '../support/batch';
import { ROOT } from '../support/cli';
import { startFakeModel } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { copyApp, INSTALL, shellIn, TARBALL } from './support';

const TSC = `${ROOT}/node_modules/.bin/tsc --strict --target es2022 --lib es2022 --types node --ignoreDeprecations 6.0`;
const ESBUILD = `${ROOT}/node_modules/.bin/esbuild script.ts --platform=node --log-level=warning`;

const project = scratchFolder({ 'package.json': '{}' });
const shell = shellIn(project);

beforeAll(async () => {
  copyApp('engine', project);
  copyFileSync(join(project, 'script.ts'), join(project, 'script.mts'));
  await shell(`${INSTALL} file:${TARBALL} @types/node@${devDependencies['@types/node']}`);
});

/** Runs a compiled script in a new folder, and checks what it printed and sent. */
async function expectToWork(script) {
  const model = await startFakeModel();
  model.reply(echo);
  const folder = scratchFolder({ 'tickets.csv': 'body\nCannot pay\nNice shop' });
  const output = await shellIn(folder)(`node ${script} ${model.baseUrl}`).finally(() => model.close());
  expect(output).toBe('Re: Hi\n2\n1 Re: Cannot pay\n2 Re: Nice shop\n');
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill('Bearer sk-test'));
}

test('the package installs without the CDK or any other library', () => {
  expect(existsSync(join(project, 'node_modules/aws-cdk-lib'))).toBe(false);
  const installed = readdirSync(join(project, 'node_modules')).filter((name) => !name.startsWith('.'));
  expect(installed).toEqual(['@types', 'cdk-chat-completions', 'undici-types']);
});

test.each([
  ['node16', 'node16', 'script.ts script.mts'],
  ['bundler', 'esnext', 'script.ts'],
  ['node10', 'commonjs', 'script.ts'],
])("the engine's types compile with moduleResolution %s", async (resolution, module, files) => {
  expect(await shell(`${TSC} --noEmit --moduleResolution ${resolution} --module ${module} ${files}`)).toBe('');
});

describe.each([
  ['CommonJS', 'cjs', 'cjs'],
  ['an ES module', 'esm', 'mjs'],
])('a script that is %s', (_, format, extension) => {
  test('answers a prompt and a batch', async () => {
    const script = join(project, `plain.${extension}`);
    await shell(`${ESBUILD} --format=${format} --outfile=${script}`);
    await expectToWork(script);
  });

  test('does so too when esbuild bundles it, away from node_modules', async () => {
    const script = join(scratchFolder(), `bundled.${extension}`);
    expect(await shell(`${ESBUILD} --bundle --minify --format=${format} --outfile=${script} 2>&1`)).toBe('');
    await expectToWork(script);
  });
});
