import { Duration } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Budget, CompletionJob } from 'cdk-chat-completions';
import { asking, newStack } from '../support/world';
import { useGroup } from './support';

const group = useGroup();
const { jobs, world } = group;
const bucketIn = (reason) => /bucket: s3\.Bucket\.fromBucketName\(this, '\w+', '(.+?)'\)/.exec(reason)?.[1] as string;
const keeping = (name) => (stack) => ({ bucket: Bucket.fromBucketName(stack, 'Answers', name) });
const alone = { Triage: { group: undefined } };

/** CloudFormation is reported to do so while a stack updates. */
function hideOutputs() {
  const { operations } = world.cloud.aws;
  const describe = operations.DescribeStacks;
  operations.DescribeStacks = (...args) => {
    const reply = describe(...args);
    return reply.includes('IN_PROGRESS') ? reply.replace(/<Outputs>.*<\/Outputs>/s, '') : reply;
  };
}

test.each(['shown', 'hidden'])(
  'a job moves into a group with its answers and spend, or not at all (outputs %s)',
  async (outputs) => {
    if (outputs === 'hidden') hideOutputs();
    await group.deploy(alone);
    group.rows('Triage', ['a', 'b']);
    await jobs.run();

    const refusal = await group.deploy({ Triage: {} }).catch(({ message }) => message);
    expect(refusal).toMatch(/^The job Shop\/Triage has its answers/);
    await group.deploy({ Triage: keeping(bucketIn(refusal)) });
    expect((await group.run('Triage')).output).toMatchObject({ reused: 2 });
    const { json } = await jobs.cli('status', 'Shop', '--json');
    expect(json).toMatchObject({ runs: [{ reused: 2 }, { reused: 0 }], jobs: [{ spentThisMonth: { tokens: 34 } }] });
    expect(jobs.asked()).toHaveLength(2);
  },
);

test.each([
  ['out of its group', {}, alone.Triage],
  ['out of its group, with a name', { name: 'triage' }, alone.Triage],
  ['to another bucket in its group', {}, {}, 'other'],
  ['to another bucket, outside a group', alone.Triage, {}, 'other'],
])('a job moves %s with its answers, or not at all', async (_, before: any, after, bucket = '') => {
  await group.deploy({ Triage: before });
  group.rows('Triage', ['a']);
  const run = (props) => ('group' in props ? jobs.run() : group.run('Triage', props.name && { job: props.name }));
  await run(before);

  const moved = { ...before, ...after };
  const into = (name) => ({ Triage: (stack) => ({ ...moved, ...(name && keeping(name)(stack)) }) });
  const refusal = await group.deploy(into(bucket)).catch(({ message }) => message);
  expect(refusal).toMatch(/^The job \S+ has its answers/);
  await group.deploy(into(bucketIn(refusal)));
  expect((await run(moved)).output).toMatchObject({ reused: 1 });
});

test("a group's name or bucket changes only with its spend", async () => {
  await group.deploy({ A: {} });
  group.rows('A', ['a']);
  await group.run('A');
  await expect(group.deploy({ A: {} }, { name: 'llm' })).rejects.toThrow("add this to the group: name: 'Shop/Llm'.");
  const refusal = await group.deploy({ A: {} }, keeping('other')).catch(({ message }) => message);
  expect(refusal).toMatch(/^The group Shop\/Llm has its spend/);
  await group.deploy({ A: {} }, keeping(bucketIn(refusal)));
  expect((await group.run('A')).output).toMatchObject({ reused: 1 });
  expect((await jobs.cli('status', 'Shop', '--json')).json.groups).toMatchObject([{ spentThisMonth: { tokens: 17 } }]);
});

test("a new group's month starts at what its jobs have spent, however often it is deployed", async () => {
  await group.deploy({ Triage: (stack) => ({ ...keeping('answers')(stack), ...alone.Triage }) });
  group.rows('Triage', ['a', 'b']);
  await jobs.run();
  for (const limit of [100, 200])
    await group.deploy({ Triage: keeping('answers') }, { monthlyBudget: Budget.tokens(limit) });
  expect((await jobs.cli('status', 'Shop', '--json')).json.groups).toMatchObject([{ spentThisMonth: { tokens: 34 } }]);
});

test('a job that is removed from its group keeps its retention', async () => {
  await group.deploy({ A: { retention: Duration.days(2) }, B: {} });
  group.rows('A', ['a']);
  await group.run('A');
  const { summary } = group.last('A');
  await group.deploy({ B: {} });
  await world.cloud.services.fireRateRules();
  expect(jobs.json(summary)).toMatchObject({ succeeded: 1 });
  world.cloud.lambda.clockAheadMs = 3 * 86_400_000;
  await world.cloud.services.fireRateRules();
  expect(jobs.json(summary)).toBeNull();
});

test('a move that is rolled back leaves the job as it was', async () => {
  const inBucket = (more) => ({ Triage: (stack) => ({ ...keeping('answers')(stack), ...more }) });
  await group.deploy(inBucket(alone.Triage));
  const address = jobs.outputs.TriageLatest.replace('latest.json', 'job.json');
  const before = jobs.json(address);

  await group.deploy(inBucket({ revision: '2' }), {}, (_, stack) => new Bucket(stack, 'Last'), { failAt: 'Last' });
  group.rows('Triage', ['a']);
  await jobs.run();
  expect(jobs.json(address)).toMatchObject(before);
  expect(jobs.json(address).spec.run.revision).toBeUndefined();
});

test('a named job that is renamed stops the deploy, with the line that keeps its answers', async () => {
  hideOutputs();
  const deploy = (id, more: any = () => ({})) => {
    const stack = newStack();
    new CompletionJob(stack, id, {
      name: 'triage',
      endpoint: world.endpoint(stack),
      properties: asking('Hi'),
      ...more(stack),
    });
    return world.cloud.deploy(stack);
  };
  jobs.outputs = (await deploy('Old')).outputs;
  await jobs.run({ fresh: false }, 'Old');
  const { reason } = await deploy('New');
  jobs.outputs = (await deploy('New', keeping(bucketIn(reason)))).outputs;
  expect((await jobs.run({ fresh: false }, 'New')).output).toMatchObject({ reused: 1 });
});
