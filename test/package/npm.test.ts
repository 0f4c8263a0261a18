import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { name } from '../../package.json';
import { OLDEST_PEERS } from '../../scripts/oldest-peers';
import { jsonLines } from '../support/batch';
import { ROOT } from '../support/cli';
import { says, startFakeModel } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { copyApp, describeShop, INSTALL, shellIn, TARBALL } from './support';

test('the tarball is under 8 MB', () => {
  expect(statSync(TARBALL).size).toBeLessThan(8_000_000);
});

test('the tarball holds no stray files', async () => {
  const files = (await shellIn(ROOT)(`tar -tzf ${TARBALL}`)).trim().split('\n');
  const shipped = [
    /^package\/(\.jsii|package\.json|README\.md|CHANGELOG\.md|LICENSE)$/,
    /^package\/docs\/[\w-]+\.(md|png)$/,
    /^package\/dist\/(THIRD-PARTY-LICENSES\.txt|properties\.schema\.json)$/,
    /^package\/dist\/lib\/(index\.js|[\w-]+\.d\.ts)$/,
    /^package\/dist\/(core|lib\/private)\/.+\.d\.ts$/,
    /^package\/dist\/(cli\/[\w.-]+\.mjs|lambda\/\w+\/[\w.-]+\.js)$/,
    /^package\/dist\/engine\/(index\.d\.ts|[\w.-]+\.js)$/,
  ];
  expect(files.filter((file) => !shipped.some((pattern) => pattern.test(file)))).toEqual([]);
});

// npm clones what is committed, so the git URL leaves out changes that are not.
describe.each([
  ['the tarball', `file:${TARBALL}`],
  ['a git URL', `git+file://${ROOT}`],
])('an app made by cdk init, with the package from %s', (_, source) => {
  const folder = join(scratchFolder(), 'shop');
  const shell = shellIn(folder);

  beforeAll(async () => {
    mkdirSync(folder);
    await shell(`${ROOT}/node_modules/.bin/cdk init app --language typescript --generate-only --no-notices`);
    copyApp('typescript', folder);
    renameSync(join(folder, 'app.ts'), join(folder, 'bin/shop.ts'));
    await shell(`${INSTALL} ${name}@${source}`);
  });

  describe.each([
    ['the CDK that it chose', []],
    ['the oldest CDK that we support', OLDEST_PEERS],
  ])('on %s', (_, peers) => {
    beforeAll(async () => {
      if (peers.length > 0) await shell(`${INSTALL} --save-exact ${peers.join(' ')}`);
      await shell('rm -rf cdk.out && npx cdk synth --quiet --no-notices');
    });

    describeShop(folder);

    test('type-checks, with our declarations', async () => {
      await shell('npx tsc --noEmit --skipLibCheck false');
    });

    test('run --sample fills in placeholders that fit the schema', async () => {
      const output = JSON.parse(await shell(`npx ${name} run Shop/File --sample --json`));
      expect(JSON.parse(output['Shop/File'].content)).toMatchObject({ why: expect.any(String) });
    });
  });

  test('batch answers a file', async () => {
    const model = await startFakeModel();
    model.reply(says('billing'));
    writeFileSync(
      join(folder, 'rows.yaml'),
      '{ Model: gpt-4o-mini, Messages: [{ role: user, content: "{{ body }}" }] }',
    );
    const command = `npx ${name} batch tickets.csv --properties rows.yaml --out out.flat.jsonl`;
    await shell(`OPENAI_BASE_URL=${model.baseUrl} OPENAI_API_KEY=test ${command}`).finally(() => model.close());
    expect(jsonLines(readFileSync(join(folder, 'out.flat.jsonl'), 'utf8'))).toMatchObject([{ content: 'billing' }]);
  });
});
