import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Stage } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Budget, ChatCompletion, CompletionJob, Dataset, Delivery, Expectation } from 'cdk-chat-completions';
import { echo, jsonLines, promptOf } from '../support/batch';
import { cli } from '../support/cli';
import { tickets } from '../support/jobs';
import { scratchFolder } from '../support/scratch';
import { asking, newStack, useWorld } from '../support/world';

const world = useWorld();
const asked = () => world.model.requests.map(promptOf);
let cwd: string;
beforeEach(() => {
  world.model.reply(echo);
  cwd = scratchFolder({ 'rows.csv': 'text\na\nb\nc', 'other.csv': 'text\nz' });
});

function appWith(build) {
  const stack = newStack();
  const add = (id, content, props = {}) =>
    new CompletionJob(stack, id, { endpoint: world.endpoint(stack), properties: asking(content), ...props });
  build(add, stack);
  const { directory } = (stack.node.root as Stage).synth();
  return (...args) =>
    cli(['run', '--app', directory, ...args], { cwd, env: { AWS_ENDPOINT_URL: world.cloud.aws.url } });
}
const rows = (dataset) => ({ dataset, budget: Budget.unlimited() });

test('a job runs on its first rows, then on the rest, after the completion that it reads', async () => {
  const run = appWith((add, stack) => {
    const style = new ChatCompletion(stack, 'Style', {
      endpoint: world.endpoint(stack),
      properties: asking('{{ as is }}'),
    });
    add('Triage', `${style.content} {{ text }}`, rows(Dataset.fromAsset(join(cwd, 'rows.csv'))));
  });
  expect((await run('--first', '2')).stdout).toMatch(/Shop\/Triage {2}\(job succeeded\)\n {2}Rows +2 of 2 answered/);
  const { json } = await run('--json');
  expect(json['Shop/Triage']).toMatchObject({ rows: 3, reused: 2 });
  expect(jsonLines(readFileSync(join(cwd, json['Shop/Triage'].files.results), 'utf8'))[2].content).toBe(
    'Re: Re: {{ as is }} c',
  );
});

test('a job that its budget stops names the command that finishes it', async () => {
  const run = appWith((add) =>
    add('Triage', '', {
      properties: asking('{{ text }}', { MaxTokens: 20 }),
      dataset: Dataset.fromAsset(join(cwd, 'rows.csv')),
      budget: Budget.tokens(160),
    }),
  );
  const { stdout, stderr } = await run();
  const [, flags] =
    `${stdout}${stderr}`.match(
      /rows? (?:is|are) left.*\n +cdk-chat-completions run --app \S+ (--budget-tokens \d+)\n/,
    ) ?? [];
  expect((await run(...flags.split(' '))).status).toBe(0);
  expect(asked().sort()).toEqual(['a', 'b', 'c']);
});

test('a job whose data is in S3 runs only when named, or on a local stand-in', async () => {
  world.cloud.aws.s3.put('tickets/open/a.csv', 'text\nfrom S3');
  const run = appWith((add, stack) => {
    add('Triage', '{{ text }}', rows(Dataset.fromBucket(tickets(stack), 'open/')));
    add('Unnamed', '{{ text }}', rows(Dataset.fromBucket(new Bucket(stack, 'New'), 'open/')));
  });
  expect(await run()).toMatchObject({ status: 0, stderr: expect.stringContaining('Shop/Triage is skipped') });
  await run('Shop/Triage');
  await run('Shop/Unnamed', '--dataset', 'other.csv');
  expect(asked()).toEqual(['from S3', 'z']);
  expect(world.cloud.aws.calls.filter(({ action }) => action === 's3:PutObject')).toEqual([]);
});

test('a job with no dataset takes variables, asks afresh and delivers nothing', async () => {
  const run = appWith((add, stack) =>
    add('Digest', '{{ topic }}', { deliverTo: [Delivery.toTopic(new Topic(stack, 'News'))] }),
  );
  expect((await run()).stderr).toMatch(/Nothing fills topic/);
  expect((await run('--var', 'tpoic=a')).stderr).toMatch(/--var tpoic names no variable/);
  expect((await run('--var', 'topic=a', '--json')).json['Shop/Digest'].content).toBe('Re: a');
  await run('--var', 'topic=a');
  expect([asked(), world.cloud.services.messages]).toEqual([['a', 'a'], []]);
});

test('gates fail the command, are written as JUnit XML, and are not rolled again', async () => {
  const run = appWith((add, stack) => {
    const expectations = { expect: [Expectation.contains('Yes')] };
    new ChatCompletion(stack, 'Review', {
      endpoint: world.endpoint(stack),
      properties: asking('Yes'),
      ...expectations,
    });
    add('Gate', 'No', expectations);
  });
  await run();
  expect((await run('--junit', 'junit.xml')).status).toBe(1);
  expect(readFileSync(join(cwd, 'junit.xml'), 'utf8')).toMatch(
    /name="Shop\/Review"><\/testcase>.*classname="Shop\/Gate" name="1"><failure/s,
  );
  expect(asked()).toEqual(['Yes', 'No']);
});

test("--dataset stands in for a pipeline's dataset, and is asked for without it", async () => {
  const run = appWith((add) => add('Triage', '{{ text }}', rows(Dataset.fromPipeline())));
  expect((await run('Shop/Triage')).stderr).toContain('try it with run --dataset FILE');
  expect((await run('--dataset', 'other.csv')).status).toBe(0);
  expect(asked()).toEqual(['z']);
});
