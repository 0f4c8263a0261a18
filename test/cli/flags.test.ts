import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { CfnParameter, type Stage } from 'aws-cdk-lib';
import { Budget, CompletionJob, Dataset, ModelEndpoint } from 'cdk-chat-completions';
import { useBatch } from '../support/batch';
import { cli } from '../support/cli';
import { asking, newStack } from '../support/world';

const desk = useBatch();
beforeEach(() => desk.rows(['a']));

test.each([
  [['--repairs', '6'], 'from 0 to 5'],
  [['--fallback-price', '1,2'], 'one --fallback-price for each --fallback-model'],
  [['--junit', 'p.json'], '--junit p.json would write over or into the properties file'],
  [['--junit', 'link.json'], 'into the properties file'],
  [['--junit', 'out.report.html'], 'would write over or into the report'],
  [['--state', 'p.json'], 'into the properties file'],
  [['--properties', 'out.failed.flat.jsonl'], 'out.failed.flat.jsonl would write over'],
])('batch refuses %j', async (flags, message) => {
  symlinkSync('p.json', join(desk.folder, 'link.json'));
  desk.write('out.failed.flat.jsonl', desk.read('p.json'));
  const { status, stderr } = await desk.run(...flags);
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(desk.asked()).toEqual([]);
});

test("run needs a fallback's values only where it may call it, and keeps its inputs", async () => {
  const stack = newStack();
  const spare = ModelEndpoint.openAiCompatible({ baseUrl: new CfnParameter(stack, 'Spare').valueAsString });
  new CompletionJob(stack, 'Job', {
    endpoint: ModelEndpoint.openAiCompatible({ baseUrl: desk.model.baseUrl }),
    properties: asking('{{ text }}'),
    dataset: Dataset.fromAsset(join(desk.folder, 'in.csv')),
    budget: Budget.unlimited(),
    fallbacks: [{ model: 'b', endpoint: spare }],
  });
  const { directory } = (stack.node.root as Stage).synth();
  const run = (...flags) => cli(['run', '--app', directory, ...flags], { cwd: desk.folder });
  expect((await run()).stderr).toContain('--set Spare=VALUE');
  for (const flags of [['--sample'], ['--base-url', desk.model.baseUrl], ['--fallback-model', 'c']])
    expect(await run(...flags)).toMatchObject({ status: 0 });
  expect((await run('--sample', '--junit', 'in.csv')).stderr).toContain('would write over or into the dataset');
});
