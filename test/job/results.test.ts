import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'aws-cdk-lib';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Delivery, Expectation, ResultFormat } from 'cdk-chat-completions';
import { echo, numbered, until } from '../support/batch';
import { fails, says } from '../support/fake-model';
import { noDataset, useJobs } from '../support/jobs';
import { asking } from '../support/world';

const jobs = useJobs();
const { world } = jobs;
const DAY_MS = 86_400_000;
const stored = () => world.cloud.aws.s3.under('shop-');

test('results stand alone under their prefix, and the pointer never moves backwards', async () => {
  await jobs.deploy();
  jobs.rows(['a']);
  const { output: newer } = await jobs.run({ scheduledTime: '2026-03-02T02:00:00Z' });
  const { output: older } = await jobs.run({ scheduledTime: '2026-03-01T02:00:00Z' });
  expect(world.cloud.aws.s3.under(jobs.outputs.TriageResults).map((key) => key.split('/results/')[1])).toEqual([
    `day=2026-03-01/run=${older.run}/part-000000.jsonl`,
    `day=2026-03-02/run=${newer.run}/part-000000.jsonl`,
  ]);
  expect(jobs.latest()).toMatchObject({ version: 1, run: newer.run, results: newer.results });
});

test('a tick in the future does not pin the pointer', async () => {
  await jobs.deploy(noDataset());
  await jobs.run({ scheduledTime: '2072-01-01T00:00:00Z' });
  await sleep(1000);
  expect((await jobs.run()).output.run).toBe(jobs.latest().run);
});

test('each finished run sends one event, which onSucceeded or onFailed matches', async () => {
  await jobs.deploy(noDataset(), (job) => [job.onSucceeded('Good'), job.onFailed('Bad')]);
  world.model.reply(echo, fails(400));
  await jobs.run();
  await jobs.run();
  const events = world.cloud.services.events.filter(({ source }) => source === 'cdk-chat-completions');
  expect(events).toMatchObject([
    { rules: [expect.stringMatching(/^TriageGood/)], detail: { job: 'Shop/Triage', succeeded: 1, inputTokens: 12 } },
    { rules: [expect.stringMatching(/^TriageBad/)], detail: { failed: 1, errors: [{ code: 'bad_request' }] } },
  ]);
});

test.each([false, true])(
  'the report holds prompts and answers only if the job opts in (%s)',
  async (reportShowsText) => {
    await jobs.deploy({ reportShowsText });
    jobs.rows(['marked']);
    const { output } = await jobs.run();
    expect(world.cloud.aws.s3.text(output.report).includes('Re: marked')).toBe(reportShowsText);
    expect(world.cloud.lambda.logs).not.toContain('marked');
  },
);

describe('a job with no dataset', () => {
  test('asks afresh on each run, unless told to reuse', async () => {
    await jobs.deploy(noDataset());
    world.model.reply(says('First'), says('Second'), says('Third'));
    const answers = [await jobs.run(), await jobs.run(), await jobs.run({ fresh: false })];
    expect(answers.map(({ output }) => output.answer.content)).toEqual(['First', 'Second', 'Second']);
  });

  test('delivers to a topic, to Slack and to a parameter', async () => {
    await jobs.deploy((stack) => {
      const topic = new Topic(stack, 'News');
      const subject = `Digest\n{{ scheduled_time | date: "%F" }} ${'x'.repeat(200)}`;
      const deliverTo = [
        Delivery.toTopic(topic, { subject }),
        Delivery.toTopic(topic, { forSlack: true, field: 'text' }),
        Delivery.toParameter('/digest', { field: 'text' }),
      ];
      return { ...noDataset(), deliverTo };
    });
    world.model.reply(says('{"text":"<!channel> & @here"}'));
    await jobs.run({ scheduledTime: '2027-03-01T02:00:00Z' });
    const [plain, slack] = world.cloud.services.messages;
    expect(plain).toMatchObject({
      Subject: expect.stringMatching(/^Digest 2027-03-01 x+\.\.\.$/),
      Message: '{"text":"<!channel> & @here"}',
    });
    expect(JSON.parse(slack.Message)).toEqual({
      version: '1.0',
      source: 'custom',
      content: { textType: 'client-markdown', description: '&lt;!channel&gt; &amp; @\u200bhere' },
    });
    expect(world.cloud.services.parameters.get('/digest')).toBe('<!channel> & @here');
  });

  test('fails, keeping its answer, when the delivery is refused', async () => {
    await jobs.deploy({ ...noDataset(), deliverTo: [Delivery.toParameter('digest')] });
    world.model.reply(says('x'.repeat(9000)));
    expect((await jobs.run()).cause).toMatch(/The answer is kept, but digest refused it \(ValidationException\)/);
    expect(jobs.contents()).toEqual(['x'.repeat(9000)]);
  });

  test('delivers nothing that its gate rejects', async () => {
    await jobs.deploy({
      ...noDataset(),
      expect: [Expectation.lacks('Hi')],
      deliverTo: [Delivery.toParameter('digest')],
    });
    expect((await jobs.run()).error).toBe('rejected');
    expect(world.cloud.services.parameters.size).toBe(0);
  });
});

test('a gate over a dataset can need a pass rate, be advisory, or be waived by its key', async () => {
  const gate = { expect: [Expectation.fieldBetween('score', '{{ text }}', '9')] };
  world.model.reply(says('{"score":5}'));
  jobs.rows(['1', '5', '6', '2']);
  await jobs.deploy(gate);
  expect((await jobs.run()).cause).toMatch(/^The model said no: 3 of 4 rows passed, and 4 must/);
  const [{ key, summary }] = jobs.finished();
  expect(jobs.json(summary).detail).toMatch(/Row 3: expected score to be at least 6 and at most 9, got 5/);

  for (const [more, output] of [
    [{ passRate: 0.75 }, { status: 'succeeded' }],
    [{ advisory: true }, { status: 'rejected', excuse: 'advisory' }],
    [{ waivers: [{ key, reason: 'Hotfix' }] }, { status: 'rejected', excuse: 'waived: Hotfix' }],
  ]) {
    await jobs.deploy({ ...gate, ...more });
    expect((await jobs.run()).output).toMatchObject(output);
  }
  expect(jobs.asked()).toHaveLength(4);
});

test('reuse reaches the last complete run beyond its window, and older runs keep only results and bought answers', async () => {
  await jobs.deploy({ reuseWindow: Duration.seconds(0) });
  for (const texts of [['a'], ['b'], ['a', 'b']]) {
    jobs.rows(texts);
    await jobs.run();
  }
  expect(jobs.asked()).toEqual(['a', 'b', 'a']);
  const [oldest] = jobs.finished();
  const kept = stored()
    .filter((key) => key.includes(oldest.run))
    .join('\n');
  expect(kept).toMatch(/\/answers\//);
  expect(kept).not.toMatch(/\/rows\//);
  expect(jobs.results(oldest)).toHaveLength(1);
});

test('retention removes everything that holds an answer, counted from when that was bought', async () => {
  const onDay = async (day, action) => {
    world.cloud.lambda.clockAheadMs = day * DAY_MS;
    await action();
  };
  const holding = (text) => stored().filter((key) => world.cloud.aws.s3.text(key).includes(text));
  await jobs.deploy({ retention: Duration.days(10), reportShowsText: true });
  jobs.rows(['marked']);
  await onDay(0, jobs.run);
  await onDay(4, jobs.run);
  expect(jobs.asked()).toHaveLength(1);
  await onDay(6, jobs.run);
  expect(jobs.asked()).toHaveLength(2);

  await onDay(9, () => world.cloud.services.fireRateRules());
  expect(jobs.finished().map((run) => jobs.results(run).length)).toEqual([1, 1, 1]);
  await onDay(10, () => world.cloud.services.fireRateRules());
  expect([holding('marked'), jobs.latest()]).toEqual([[], null]);
});

describe('the command line', () => {
  test('starts and follows a run, shows its status, and fetches its results', async () => {
    await jobs.deploy({
      resultFormat: ResultFormat.CSV,
      properties: asking('{{ tone }} {{ text }}'),
      requiredVariables: ['tone'],
    });
    jobs.rows(['a']);
    expect((await jobs.cli('status', 'Shop')).stdout).toMatch(/^No runs yet/);
    expect(await jobs.cli('start', 'Shop', 'Triage')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/Nothing fills tone/),
    });
    const started = await jobs.cli('start', 'Shop/triage', '--var', 'tone=calm', '--tick', '2027-03-01', '--follow');
    expect(started).toMatchObject({ status: 0, stdout: expect.stringMatching(/1 of 1 answered.*day=2027-03-01/s) });
    expect((await jobs.cli('status', 'Shop', '--json')).json.runs).toMatchObject([{ status: 'succeeded', rows: 1 }]);
    expect((await jobs.cli('results', 'Shop', 'Triage')).stdout).toMatch(/^id,status.*\r\n1,succeeded,,,Re: calm a,/);
  });

  test('stops a run and resumes it', async () => {
    await jobs.deploy({ limits: { requestsPerMinute: 3000 } });
    jobs.rows(numbered(300));
    const following = jobs.cli('start', 'Shop', '--follow', '--json');
    await until(() => jobs.asked().length > 0);
    const [status, stop] = await Promise.all([jobs.cli('status', 'Shop'), jobs.cli('stop', 'Shop', '--json')]);
    expect(status.stdout).toMatch(/running\n {2}\d+\/300 rows/);
    expect(stop.stderr).toBe('');
    expect(await following).toMatchObject({ status: 1, json: { status: 'stopped', run: stop.json.stopping } });
    expect((await jobs.cli('start', 'Shop', '--resume', stop.json.stopping, '--follow', '--json')).json.succeeded).toBe(
      300,
    );
    expect(jobs.asked()).toHaveLength(300);
  });

  test('says what there is when a name is wrong', async () => {
    await jobs.deploy();
    expect((await jobs.cli('status', 'Shop', 'Nope')).stderr).toBe('error: Name one of the jobs of Shop: Triage\n');
    expect((await jobs.cli('status', 'Nope')).stderr).toMatch(/^error: The stack Nope cannot be read.*does not exist/);
  });
});
