import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { Budget, Dataset } from 'cdk-chat-completions';
import { echo, numbered, promptOf, until } from '../support/batch';
import { fails } from '../support/fake-model';
import { noDataset } from '../support/jobs';
import { asking } from '../support/world';
import { useGroup } from './support';

const group = useGroup();
const { jobs, world } = group;
const schedule = ScheduleExpression.cron({ minute: '0', hour: '2' });
const published = (name) =>
  world.cloud.lambda.logs
    .split('\n')
    .filter((line) => line.startsWith('{"_aws"') && line.includes(`"${name}":`))
    .map((line) => JSON.parse(line));

test('jobs run side by side, each with its own results, metrics and events', async () => {
  await group.deploy({ A: { schedule }, B: { schedule, lanes: 2 } }, { monthlyBudget: Budget.usd(1) }, ({ A, B }) => {
    for (const job of [A, B]) job.onSucceeded('Done');
  });
  group.rows('A', ['a1']);
  group.rows('B', ['b1', 'b2']);
  world.model.reply(async (request) => {
    await until(() => new Set(jobs.asked().map(([letter]) => letter)).size === 2);
    return echo(request);
  });
  await world.cloud.services.tick('2027-01-05T02:00:00Z');

  expect(jobs.results(group.last('A'))).toMatchObject([{ content: 'Re: a1' }]);
  expect(jobs.results(group.last('B'))).toMatchObject([{ content: 'Re: b1' }, { content: 'Re: b2' }]);
  for (const { detail, rules } of world.cloud.services.events.filter(({ source }) => source === 'cdk-chat-completions'))
    expect(rules).toEqual([expect.stringMatching(`^${detail.job.at(-1)}Done`)]);
  const successes = published('SucceededRuns');
  expect(successes.map(({ Job, Group }) => `${Job} ${Group}`).sort()).toEqual(['Shop/A Shop/Llm', 'Shop/B Shop/Llm']);
  expect(successes[0]._aws.CloudWatchMetrics[0].Dimensions).toEqual([['Job'], ['Group']]);
});

test('two runs of one job still take turns, and a failure counts for that job alone', async () => {
  await group.deploy({ A: {}, B: {} });
  group.rows('A', ['a']);
  group.rows('B', ['b']);
  world.model.reply((request) => (promptOf(request) === 'b' ? fails(400) : { ...echo(request), delayMs: 300 }));
  await Promise.all([group.run('A'), group.run('A'), group.run('B')]);
  expect(jobs.asked().filter((prompt) => prompt === 'a')).toHaveLength(1);
  expect(published('FailedRuns')).toMatchObject([{ Job: 'Shop/B', FailedRuns: 1 }]);
});

test('an execution that names no job of the group fails, and says which there are', async () => {
  await group.deploy({ A: {}, B: {} });
  for (const input of [{}, { job: 'Shop/C' }])
    expect(await jobs.run(input, 'Llm')).toMatchObject({
      status: 'FAILED',
      cause: expect.stringMatching(/Shop\/A, Shop\/B$/),
    });
  expect((await group.run('A', { nope: 1 })).cause).toMatch(/input is not valid/);
  expect(group.last('A').status).toBe('failed');
});

test('an upload and a deploy start only the job that they are for', async () => {
  await group.deploy({ A: { runOnUpload: true }, B: { runOnUpload: true }, C: { ...noDataset(), runOnDeploy: true } });
  world.cloud.services.upload('tickets', 'B/new.csv', 'text\nb');
  await world.cloud.states.idle();
  expect(
    jobs
      .finished()
      .map(({ job, status }) => `${job} ${status}`)
      .sort(),
  ).toEqual(['Shop/B succeeded', 'Shop/C succeeded']);
});

test('a job runs after another of its group, on that run', async () => {
  const next = () => ({
    dataset: Dataset.fromResultsOf(group.members.A),
    properties: asking('{{ content }}', { MaxTokens: 20 }),
    runAfter: group.members.A,
  });
  await group.deploy({ A: {}, B: next });
  group.rows('A', ['a']);
  await group.run('A');
  await world.cloud.states.idle();
  expect(jobs.asked()).toEqual(['a', 'Re: a']);
  expect(jobs.finished().map(({ job }) => job)).toEqual(['Shop/A', 'Shop/B']);
});

test("a stopped execution's job writes its results", async () => {
  await group.deploy({ A: {}, B: { limits: { requestsPerMinute: 600 } } });
  group.rows('B', numbered(200));
  const { executionArn } = group.start('B');
  await until(() => jobs.asked().length > 2);
  world.cloud.states.stop(executionArn);
  await until(() => group.last('B'));
  expect(group.last('B').status).toBe('stopped');
});

test('housekeeping looks at each scheduled job', async () => {
  await group.deploy({ A: { schedule }, B: { schedule }, C: {} });
  world.cloud.lambda.logs = '';
  world.cloud.lambda.clockAheadMs = 2 * 86_400_000;
  await world.cloud.services.fireRateRules();
  await until(() => published('MissedRuns').length === 2);
  expect(
    published('MissedRuns')
      .map(({ Job, MissedRuns }) => `${Job} ${MissedRuns}`)
      .sort(),
  ).toEqual(['Shop/A 1', 'Shop/B 1']);
});

test("status lists every job with its last run and this month's spend, and the commands find each", async () => {
  await group.deploy(
    { A: { monthlyBudget: Budget.tokens(5000) }, B: {}, Alone: { group: undefined } },
    { monthlyBudget: Budget.tokens(9000) },
  );
  group.rows('A', ['a', 'b']);
  expect((await jobs.cli('start', 'Shop', 'A', '--follow')).status).toBe(0);
  const [text, json, results] = await Promise.all([
    jobs.cli('status', 'Shop'),
    jobs.cli('status', 'Shop', '--json'),
    jobs.cli('results', 'Shop/A'),
  ]);
  expect(text.stdout).toMatch(/^A +34 tokens used of 5,000 tokens +\S+ +succeeded, 2\/2 rows/m);
  expect(text.stdout).toMatch(/^Alone +\$0.00 +none yet$/m);
  expect(text.stdout).toContain('Group Llm, this month: 34 tokens used of 9,000 tokens');
  expect(json.json).toMatchObject({
    jobs: [
      { job: 'Alone' },
      { job: 'A', group: 'Llm', lastRun: { rows: 2 }, spentThisMonth: { tokens: 34 } },
      { job: 'B' },
    ],
    groups: [{ group: 'Llm', spentThisMonth: { tokens: 34 }, monthlyBudget: { tokens: 9000 } }],
  });
  expect(results.stdout).toContain('Re: b');
});
