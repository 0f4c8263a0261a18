import { Budget, ModelServer } from 'cdk-chat-completions';
import { startFakeOpenAi } from '../batch-api/fake-openai';
import { numbered, promptOf, until } from '../support/batch';
import { says } from '../support/fake-model';
import { asking } from '../support/world';
import { useGroup } from './support';

const group = useGroup();
const { jobs, world } = group;
/** Close to a call's worst case, so that little is hidden by what each call gives back. */
const usage = { prompt_tokens: 10, completion_tokens: 200, total_tokens: 210 };
const costly = { properties: asking('{{ text }}', { MaxTokens: 200 }) };
const billedAtServer = () => world.model.requests.length * usage.total_tokens;
const tokens = (limit) => ({ monthlyBudget: Budget.tokens(limit) });
const batching = (stack, { url }) => ({
  endpoint: world.endpoint(stack, { baseUrl: `${url}/v1`, server: ModelServer.OPENAI }),
  batchApi: {},
});

beforeEach(() => world.model.reply({ ...says('Done', { usage }), delayMs: 20 }));

test('jobs that run at once spend the budget to the last call that fits, and no more', async () => {
  await group.deploy({ A: costly, B: { ...costly, lanes: 3 }, C: costly }, tokens(20_000));
  for (const id of 'ABC') group.rows(id, numbered(100));
  await Promise.all([...'ABC'].map((id) => group.run(id)));
  expect(billedAtServer()).toBeLessThanOrEqual(20_000);
  expect(billedAtServer()).toBeGreaterThan(20_000 - 2 * usage.total_tokens);
  for (const id of 'ABC')
    expect(group.last(id)).toMatchObject({ status: 'over_budget', succeeded: expect.any(Number) });
  expect(group.last('A').cause).toMatch(/the group's monthly budget \([\d,]+ tokens used of 20,000 tokens\)/);

  const spent = billedAtServer();
  await group.run('A');
  expect(billedAtServer()).toBe(spent);
}, 120_000);

test('the budget holds when every lane is killed with calls in flight, again and again', async () => {
  await group.deploy({ A: costly, B: { ...costly, lanes: 2 } }, tokens(30_000));
  for (const id of 'AB') group.rows(id, numbered(150));
  let kills = 0;
  world.model.reply(() => {
    if ([10, 30, 50].includes(world.model.requests.length) && ++kills) world.cloud.lambda.killRunning();
    return { ...says('Done', { usage }), delayMs: 20 };
  });
  await Promise.all([group.run('A'), group.run('B')]);
  expect(kills).toBe(3);
  expect(billedAtServer()).toBeLessThanOrEqual(30_000);
  const { groups } = (await jobs.cli('status', 'Shop', '--json')).json;
  expect(groups[0].spentThisMonth.tokens).toBeGreaterThanOrEqual(billedAtServer());
}, 180_000);

test('a job waits for what another has reserved and does not spend', async () => {
  await group.deploy({ A: costly, B: costly }, tokens(4000));
  group.rows('A', ['slow']);
  group.rows('B', numbered(15));
  world.model.reply(async (request) => {
    if (promptOf(request) === 'slow') await until(() => world.cloud.lambda.logs.includes('"waiting"'));
    return says('Done', { usage });
  });
  const slow = group.run('A');
  await until(() => jobs.asked().length > 0);
  expect((await Promise.all([slow, group.run('B')])).map(({ status }) => status)).toEqual(['SUCCEEDED', 'SUCCEEDED']);
}, 120_000);

/** Runs `meanwhile` while the job A has a call in flight, and so holds a part of the budget. */
async function besideSlowRun(meanwhile) {
  let isOver = false;
  group.rows('A', ['slow']);
  group.rows('B', numbered(15));
  world.model.reply(async (request) => {
    if (promptOf(request) === 'slow') await until(() => isOver);
    return says('Done', { usage });
  });
  const slow = group.run('A');
  await until(() => jobs.asked().length > 0);
  await meanwhile().finally(() => {
    isOver = true;
  });
  await slow;
}

test.each([
  ['live', 0.0005],
  ['in batches', 0.00008],
])(
  "a job that has spent its own budget %s ends at once, though the group's is in another unit",
  async (mode, usd) => {
    const provider = await startFakeOpenAi();
    const own = (stack) => ({
      ...costly,
      budget: Budget.usd(usd),
      ...(mode !== 'live' && batching(stack, provider)),
    });
    await group.deploy({ A: costly, B: own }, tokens(10_000_000));
    await besideSlowRun(async () => {
      await group.run('B');
      expect(group.last('A')).toBeUndefined();
      expect(group.last('B')).toMatchObject({ status: 'over_budget', cause: expect.not.stringContaining('group') });
    }).finally(() => provider.close());
  },
  120_000,
);

test('status says that a run waits for its group, and a stop then ends it as stopped', async () => {
  await group.deploy({ A: costly, B: costly }, tokens(4000));
  await besideSlowRun(async () => {
    const waiting = group.run('B');
    await until(() => world.cloud.lambda.logs.includes('"waiting"'));
    expect((await jobs.cli('status', 'Shop', 'B')).stdout).toContain("have reserved the rest of the group's budget");
    await Promise.all([jobs.cli('stop', 'Shop', 'B'), waiting]);
    expect(group.last('B').status).toBe('stopped');
  });
}, 120_000);

test("a run that goes past the month's end spends the new month's budget, and no more", async () => {
  await group.deploy({ A: costly, B: costly }, tokens(4000));
  for (const id of 'AB') group.rows(id, numbered(50));
  const now = new Date();
  world.model.reply(() => {
    // The lane under way keeps its clock, and so spends its part, half of the budget, in the old month.
    world.cloud.lambda.clockAheadMs = Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1) - now.getTime();
    return says('Done', { usage });
  });
  await group.run('A');
  expect(group.last('A').cause).toContain('(3,780 tokens used of 4,000 tokens)');
  expect(billedAtServer()).toBe(1680 + 3780);
  await group.run('B');
  expect(group.last('B')).toMatchObject({ status: 'over_budget', succeeded: 0 });
}, 120_000);

test('what a dead execution had reserved is given back by housekeeping', async () => {
  await group.deploy({ A: costly, B: costly }, tokens(4000));
  group.rows('A', ['a']);
  group.rows('B', numbered(15));
  world.cloud.states.beforeTask = ({ step }) => {
    if (step === 'finish') throw Object.assign(new Error('Gone'), { name: 'States.Runtime' });
  };
  expect((await group.run('A')).status).toBe('FAILED');
  world.cloud.states.beforeTask = undefined;
  await world.cloud.services.fireRateRules();
  expect((await group.run('B')).status).toBe('SUCCEEDED');
}, 60_000);

test('a run that was over budget goes on once the group has more, and spend from before a budget counts', async () => {
  await group.deploy({ A: costly, B: costly });
  group.rows('A', numbered(4));
  group.rows('B', numbered(4));
  await group.run('A');
  await group.deploy({ A: costly, B: costly }, tokens(1300));
  await group.run('B');
  expect(group.last('B')).toMatchObject({ status: 'over_budget', succeeded: 1 });
  await group.deploy({ A: costly, B: costly }, tokens(5000));
  expect((await group.run('B', { resume: group.last('B').run })).status).toBe('SUCCEEDED');
  expect(jobs.asked()).toHaveLength(8);
}, 60_000);

test('a job on the Batch API gets more of the budget as it needs it, and stops at its end', async () => {
  const provider = await startFakeOpenAi();
  try {
    await group.deploy({ A: (stack) => batching(stack, provider) }, tokens(400));
    group.rows('A', numbered(30));
    await group.run('A');
    const { status, inputTokens, outputTokens, batchApi } = group.last('A');
    expect(status).toBe('over_budget');
    expect(inputTokens + outputTokens).toBeLessThanOrEqual(400);
    // Its first part is half of the budget.
    expect(inputTokens + outputTokens).toBeGreaterThan(200);
    expect(batchApi.fallback).toBeUndefined();
  } finally {
    provider.close();
  }
}, 120_000);
