import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { CfnParameter, Duration, type Stage } from 'aws-cdk-lib';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Budget, ChatCompletion, CompletionJob, Dataset, JobInput, ModelEndpoint } from 'cdk-chat-completions';
import { echo } from '../support/batch';
import { cli } from '../support/cli';
import { says } from '../support/fake-model';
import { tickets } from '../support/jobs';
import { scratchFolder } from '../support/scratch';
import { asking, newStack, useWorld } from '../support/world';

const world = useWorld();
let cwd: string;
beforeEach(() => {
  world.model.reply(echo);
  cwd = scratchFolder({ 'rows.csv': 'text\na\nb\nc' });
});

const capped = (content) => asking(content, { MaxTokens: 100 });

function appWith(build) {
  const stack = newStack();
  const declare =
    (Kind, defaults) =>
    (id, content, props = {}) =>
      new Kind(stack, id, { endpoint: world.endpoint(stack), properties: capped(content), ...defaults(), ...props });
  const rows = () => ({ dataset: Dataset.fromAsset(join(cwd, 'rows.csv')), budget: Budget.unlimited() });
  build({ completion: declare(ChatCompletion, () => ({})), job: declare(CompletionJob, rows), stack });
  const { directory } = (stack.node.root as Stage).synth();
  const command =
    (name) =>
    (...args) =>
      cli([name, '--app', directory, ...args], { cwd, env: { AWS_ENDPOINT_URL: world.cloud.aws.url } });
  const plan = command('plan');
  const entry = async (id, ...args) => (await plan('--json', ...args)).json[`Shop/${id}`];
  return { stack, plan, entry, run: command('run'), compare: command('compare') };
}

test('a plan needs no key, calls nothing and writes nothing', async () => {
  const { plan } = appWith(({ completion, job, stack }) => {
    completion('Note', 'Hi', { endpoint: ModelEndpoint.openAi({ apiKey: new Secret(stack, 'New') }) });
    job('Triage', '{{ text }}');
  });
  const { json, status } = await plan('--json');
  expect(status).toBe(0);
  expect(json['Shop/Triage']).toMatchObject({ requests: 3, held: 0, toBuy: 3, prompt: [{ content: 'a' }] });
  expect(json['Shop/Note']).toMatchObject({ requests: 1, inputTokens: 8, outputTokens: 100, unknown: [] });
  const { likelyUsd, maxUsd, batch } = json['Shop/Note'];
  expect(likelyUsd).toBeCloseTo((8 * 0.15 + 100 * 0.6) / 1e6, 12);
  expect(maxUsd).toBeGreaterThan(likelyUsd);
  expect(batch.likelyUsd).toBeCloseTo(likelyUsd / 2, 12);
  expect([world.model.requests, world.cloud.aws.calls, readdirSync(cwd)]).toEqual([[], [], ['rows.csv']]);
});

test('an earlier answer counts at its cap, and comes from the ledger once it is there', async () => {
  const app = appWith(({ completion, job }) => job('Triage', `${completion('Style', 'Hi').content} {{ text }}`));
  const before = await app.entry('Triage');
  expect(before.inputTokens).toBeGreaterThan(300);
  expect(before).toMatchObject({ maxUsd: expect.any(Number), prompt: [{ content: '[answer of Shop/Style] a' }] });
  await app.run('--first', '2');
  const { json } = await app.plan('--json');
  expect(json['Shop/Style']).toMatchObject({ held: 1, maxUsd: 0 });
  expect(json['Shop/Triage']).toMatchObject({ held: 2, toBuy: 1, outputTokens: 5, prompt: [{ content: 'Re: Hi a' }] });
});

test('whatever cannot be known is null, and named with what to pass', async () => {
  const { plan, entry } = appWith(({ completion, job, stack }) => {
    const uncapped = completion('Uncapped', '', { properties: asking('Hi') });
    completion('Chained', uncapped.content);
    completion('Unpriced', '', { properties: { ...capped('Hi'), Model: 'our-own' } });
    job('Valued', `${new CfnParameter(stack, 'Tone').valueAsString} {{ text }}`);
    job('Remote', '{{ text }}', { dataset: Dataset.fromBucket(tickets(stack), 'open/') });
    job('Fed', '{{ guide }} {{ text }}', { inputs: { guide: JobInput.fromObject(tickets(stack), 'guide.md') } });
  });
  const { json, status } = await plan('--json');
  const open = (requests, fix) => ({
    requests,
    maxUsd: null,
    likelyUsd: null,
    unknown: [expect.stringContaining(fix)],
  });
  expect(json).toMatchObject({
    'Shop/Uncapped': open(1, 'add MaxTokens'),
    'Shop/Chained': open(1, 'Shop/Uncapped; give it MaxTokens'),
    'Shop/Unpriced': open(1, '--price'),
    'Shop/Valued': open(3, '--set Tone='),
    'Shop/Remote': open(null, '--dataset'),
    'Shop/Fed': open(3, '--var guide='),
  });
  expect([status, world.cloud.aws.calls]).toEqual([0, []]);
  const given = ['--set', 'Tone=calm', '--var', 'guide=Be brief', '--price', '1,2'];
  const filled = (await plan('--json', ...given)).json;
  for (const id of ['Unpriced', 'Valued', 'Fed']) expect(filled[`Shop/${id}`].maxUsd).toBeGreaterThan(0);
  expect(await entry('Remote', 'Shop/Remote', '--dataset', 'rows.csv')).toMatchObject({ requests: 3, unknown: [] });
});

test('--max-usd fails above its limit and where nothing bounds the cost, and a budget is a bound', async () => {
  const { plan } = appWith(({ completion, job, stack }) => {
    completion('Note', 'Hi');
    completion('Uncapped', '', { properties: asking('Hi') });
    job('Remote', '{{ text }}', { dataset: Dataset.fromBucket(tickets(stack), 'none/'), budget: Budget.usd(5) });
  });
  expect((await plan('Shop/Note', '--max-usd', '1')).status).toBe(0);
  expect(await plan('Shop/Note', '--max-usd', '0')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/above/),
  });
  const { status, stderr } = await plan('--max-usd', '100');
  expect(status).toBe(1);
  expect(stderr).toMatch(/^error: Shop\/Uncapped: .*nothing bounds.*MaxTokens\n$/);
});

test.each([
  [ScheduleExpression.rate(Duration.hours(1)), 730],
  [ScheduleExpression.cron({ minute: '0', hour: '2' }), 365 / 12],
  [ScheduleExpression.cron({ minute: '0/15', hour: '22-1', month: 'JAN' }), (4 * 4 * 31) / 12],
])('a month has as many runs as its schedule gives (%#)', async (schedule, runs) => {
  const { monthly, maxUsd } = await appWith(({ job }) => job('Triage', '{{ text }}', { schedule })).entry('Triage');
  expect(monthly).toMatchObject({
    runs: expect.closeTo(runs),
    maxUsd: expect.closeTo(maxUsd * runs, 9),
    assumesReuse: false,
  });
});

test("the time is that of the tighter quota, from the flags or the job's limits", async () => {
  const { entry } = appWith(({ job }) => job('Triage', '{{ text }}', { limits: { requestsPerMinute: 2 } }));
  expect((await entry('Triage')).seconds).toBe(90);
  expect((await entry('Triage', '--tpm', '108')).seconds).toBe(180);
});

test('neither a sensitive prompt nor one that holds its answer is shown', async () => {
  const { plan, run } = appWith(({ completion }) =>
    completion('Next', completion('Secret', 'hush', { sensitive: true }).content),
  );
  await run();
  for (const flags of [[], ['--json'], ['--markdown']]) {
    const { stdout } = await plan(...flags);
    expect(stdout).toContain('Shop/Next');
    expect(stdout).not.toContain('hush');
  }
});

test('prompts and names stay text in a terminal and in Markdown', async () => {
  const { plan } = appWith(({ completion }) => completion('A|<b>', '\x1b[2J\n````\n</details> @all'));
  expect((await plan()).stdout).toContain('user: \\x1b[2J');
  const { stdout } = await plan('--markdown');
  expect(stdout).toContain('| <code>Shop/A&#124;&#60;b&#62;</code> | 1 | 0 |');
  expect(stdout).toMatch(/\n`{5}text\n[^\0]*@all\n`{5}\n\n<\/details>\n$/);
  expect((await plan('--hide-prompts')).stdout).not.toContain('@all');
});

describe('--deployed', () => {
  const version = (prompt, usd = 1) =>
    appWith(({ completion, job, stack }) => {
      const style = completion('Style', 'Hi').content;
      const dataset = Dataset.fromBucket(tickets(stack), 'open/');
      job('Triage', `${style} ${prompt}`, { dataset, budget: Budget.usd(usd) });
    });
  beforeEach(() => world.cloud.aws.s3.put('tickets/open/a.csv', 'text\na\nb\nc'));

  test('says how many rows an edit buys again, and whether the budget covers them', async () => {
    const deployed = version('{{ text }}');
    const { outputs } = await world.cloud.deploy(deployed.stack);
    await world.cloud.states.start(outputs.TriageStateMachine, {}).ended;
    const callsBefore = world.cloud.aws.calls.length;

    expect((await deployed.plan('--deployed', '--json')).json).toMatchObject({
      'Shop/Style': { held: 1 },
      'Shop/Triage': { held: 3, maxUsd: 0 },
    });
    const edit = '{{ text }}{% if text == "b" %}!{% endif %}';
    expect(await version(edit).entry('Triage', '--deployed')).toMatchObject({
      held: 2,
      toBuy: 1,
      budget: { covers: 'yes' },
    });
    expect(await version('New: {{ text }}', 1e-6).entry('Triage', '--deployed')).toMatchObject({
      toBuy: 3,
      outputTokens: 15,
      budget: { covers: 'no' },
    });
    expect(world.cloud.aws.calls.slice(callsBefore).filter(({ action }) => /Put|Delete/.test(action))).toEqual([]);
  });

  test('compare takes the deployed answers as its baseline, and only reads them', async () => {
    const app = version('{{ text }}');
    const { outputs } = await world.cloud.deploy(app.stack);
    await world.cloud.states.start(outputs.TriageStateMachine, {}).ended;
    const [calls, requests] = [world.cloud.aws.calls.length, world.model.requests.length];
    world.model.reply((request) => (request.body.messages[0].content.endsWith('b') ? says('other') : echo(request)));

    const flags = ['--deployed', '--model', 'gpt-4.1-mini', '--min-agreement', '95%', '--json'];
    const { json, status } = await app.compare('Shop/Triage', ...flags);
    expect([status, json.variants.map(({ name }) => name)]).toEqual([1, ['deployed', 'gpt-4.1-mini']]);
    expect(json.variants[1].agreement).toBeCloseTo(2 / 3);
    expect(world.model.requests.slice(requests).map(({ body }) => body.model)).toEqual(Array(3).fill('gpt-4.1-mini'));
    expect(world.cloud.aws.calls.slice(calls).filter(({ action }) => /Put|Delete/.test(action))).toEqual([]);
  });

  test('compare needs the answer that a job reads, and then holds a model against the job', async () => {
    const { compare, run } = appWith(({ completion, job }) =>
      job('Triage', `${completion('Style', 'Hi').content} {{ text }}`),
    );
    const flags = ['Shop/Triage', '--model', 'gpt-4.1-mini', '--json'];
    expect((await compare(...flags)).json.error).toContain('reads the answer of Shop/Style');
    await run();
    expect((await compare(...flags)).json.variants).toMatchObject([
      { name: 'Shop/Triage', spentUsd: 0 },
      { agreement: 1 },
    ]);
  });

  test('a stack that is not deployed yet holds nothing, and the plan says so', async () => {
    expect(await version('{{ text }}').entry('Triage', '--deployed')).toMatchObject({
      toBuy: 3,
      assumed: expect.arrayContaining([expect.stringContaining('not deployed')]),
    });
  });
});
