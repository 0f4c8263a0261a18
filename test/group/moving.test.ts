import { Bucket } from 'aws-cdk-lib/aws-s3';
import { CompletionJob } from 'cdk-chat-completions';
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
