// What the command line takes beyond the process that it runs in, for an app of 10 completions and of 100.
import { join } from 'node:path';
import { CLI, inTurns, measureNode, print, ROOT, scratchFolder, TINY } from './measure.mjs';
import { startEndpoint } from './metered-endpoint.mjs';

const wall = (args) => async () => (await measureNode(typeof args === 'function' ? args() : args)).wallMs;

const [helpMs, emptyNodeMs] = await inTurns(21, wall([CLI, '--help']), wall(['-e', '']));
print({ command: '--help', helpMs, emptyNodeMs, ratio: helpMs / emptyNodeMs });

const endpoint = await startEndpoint();
for (const completions of TINY ? [2] : [10, 100]) {
  const app = scratchFolder();
  const script = `
    const { App, Stack } = require('aws-cdk-lib');
    const { ChatCompletion, ModelEndpoint } = require(${JSON.stringify(join(ROOT, 'dist/lib'))});
    const stack = new Stack(new App(), 'Shop');
    const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: '${endpoint.baseUrl}' });
    for (let index = 0; index < ${completions}; index++) {
      new ChatCompletion(stack, 'Ask' + index, { endpoint, properties: { Model: 'gpt-4o-mini', MaxTokens: 99, Messages: [{ role: 'user', content: 'Question ' + index }] } });
    }`;
  await measureNode(['-e', script], { cwd: ROOT, env: { CDK_OUTDIR: app, CDK_VALIDATION: 'false' } });
  const command = (...args) => wall(() => [CLI, ...args, '--app', app, '--state', scratchFolder()]);
  const [runMs, sampleMs, planMs] = await inTurns(5, command('run'), command('run', '--sample'), command('plan'));
  print({ completions, runMs, sampleMs, planMs });
}
endpoint.close();
