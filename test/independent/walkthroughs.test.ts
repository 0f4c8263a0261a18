// Follows the walkthroughs as they are written: it saves their files, runs their commands and compares what they print.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promptOf } from '../support/batch';
import { ROOT } from '../support/cli';
import { says, startFakeModel } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { MINISTACK } from './support/ministack';
import { execute, succeed, useServer } from './support/processes';
import { PYTHON } from './support/tools';

const emulator = useServer(MINISTACK);
const tarball = scratchFolder();
let model;

beforeAll(async () => {
  await succeed('npm', ['pack', '--silent', '--pack-destination', tarball]);
  model = await startFakeModel();
  model.reply((request) => {
    const team = /parcel/.test(promptOf(request)) ? 'shipping' : 'billing';
    if (request.body.response_format) return says(JSON.stringify({ team }));
    return says(/release note/.test(promptOf(request)) ? 'Checkout is now faster.' : team);
  });
});
afterAll(() => model?.close());

/** Keeps the two tools on the emulator, which the first version of `aws` needs to be told on its command line. */
const PRELUDE = `
  aws() { '${PYTHON}' -m awscli --endpoint-url "$AWS_ENDPOINT_URL" --region us-east-1 "$@"; }
  npx() { if [ "$1" = cdk ]; then command npx "$@" --no-notices --no-color; else command npx "$@"; fi; }`;

/** Numbers, ids and times differ from run to run, and "…" stands for anything. */
function patternOf(line) {
  const escaped = line.trim().replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(
    escaped
      .replace(/\w*\d\w*/g, '\\w+')
      .replace(/ +/g, ' +')
      .replaceAll('…', '.*'),
  );
}

test.each(['getting-started.md', 'first-batch.md'])(
  'docs/%s works as it is written',
  async (page) => {
    const folder = scratchFolder();
    cpSync(tarball, folder, { recursive: true });
    const env = {
      OPENAI_API_KEY: 'sk-test',
      OPENAI_BASE_URL: model.baseUrl,
      AWS_ENDPOINT_URL: emulator.url,
      AWS_ENDPOINT_URL_S3: emulator.url,
      CDK_HOME: scratchFolder(),
      CI: 'false',
      npm_config_audit: 'false',
    };
    const text = readFileSync(join(ROOT, 'docs', page), 'utf8');
    const blocks = [...text.matchAll(/(?:^Write `([^`]+)`:\n\n)?^```\w+\n(.*?)^```/gms)];
    expect(blocks.length).toBeGreaterThan(5);
    for (const [, file, content] of blocks) {
      if (file) writeFileSync(join(folder, file), content);
      for (const step of file ? [] : content.split(/^\$ /m).slice(1)) {
        const [command, ...shown] = step.trim().split('\n');
        const { status, stdout, stderr } = await execute(
          'bash',
          ['-c', `${PRELUDE}\ncd '${folder}' && ${command}`],
          env,
        );
        expect({ command, status, stderr: status && stderr }).toEqual({ command, status: 0, stderr: 0 });
        for (const line of shown) expect(stdout + stderr).toMatch(patternOf(line));
      }
    }
  },
  900_000,
);
