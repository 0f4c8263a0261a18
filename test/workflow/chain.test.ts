import { SfnStateMachine } from 'aws-cdk-lib/aws-events-targets';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Budget, CompletionJob, Dataset, Delivery, JobGroup, ResultFormat, Tolerance } from 'cdk-chat-completions';
import { noDataset, tickets, useJobs } from '../support/jobs';
import { asking, newStack } from '../support/world';
import { perTeam, TICKETS, TRIAGE, ticketsFile, useChain } from './support';

const jobs = useJobs();
const { world } = jobs;
const chain = useChain(jobs);
const deploy = (first = {}, second: any = () => ({})) =>
  jobs.deploy({ ...TRIAGE, ...first }, (job, stack) => perTeam(job, world.endpoint(stack), second(job, stack)));

test('a job runs after another, on the answered rows of that run alone, and buys only the groups that changed', async () => {
  await deploy({ tolerance: Tolerance.rows(1) }, (_, stack) => ({
    deliverTo: [Delivery.toTopic(new Topic(stack, 'Teams'), { subject: 'Tickets for {{ team }}' })],
  }));
  chain.tickets([...TICKETS, 't5,ops 5 bad']);
  await chain.run();
  expect(chain.runsOf('PerTeam')).toMatchObject([{ rows: 2, leftOut: { unanswered: 1, filtered: 1 }, delivered: 2 }]);
  expect(world.cloud.services.messages).toMatchObject([
    { Subject: 'Tickets for billing', Message: 'Re: billing: billing 3 refund; billing 5 twice;' },
    { Subject: 'Tickets for ops', Message: 'Re: ops: ops 4 down;' },
  ]);

  chain.tickets([...TICKETS, 't6,ops 3 new']);
  await chain.run();
  expect(chain.summedUp().slice(2)).toEqual(['ops: ops 4 down; ops 3 new;']);
  expect(jobs.results()).toMatchObject([{ id: 'billing', team: 'billing', calls: 0 }, { id: 'ops' }]);
});

test.each([ResultFormat.FLAT_GZ, ResultFormat.CSV, ResultFormat.OPENAI, ResultFormat.PARQUET])(
  'results in %s give the same rows, which do not change when their answers are reused',
  async (resultFormat) => {
    const prompt =
      '{% for row in rows %}{{ row.id }} {{ row.body }} {{ row.urgency | json }} {{ row.tags[0] }}{% endfor %}';
    await deploy({ resultFormat }, () => ({ properties: asking(`${prompt}|{{ rows | json }}`) }));
    chain.tickets(['t1,=billing 3 refund']);
    await chain.run();
    await chain.run();
    expect(chain.summedUp().map((each) => each.split('|')[0])).toEqual(['t1 =billing 3 refund 3 billing']);
    expect(chain.runsOf('PerTeam')).toMatchObject([{ succeeded: 1 }, { reused: 1 }]);
  },
);

test('started by hand it reads the latest run, or the one whose address is its key', async () => {
  await deploy({}, () => ({ runAfter: undefined }));
  expect((await jobs.run({}, 'PerTeam')).cause).toContain('no complete run yet');
  for (const ticket of ['t1,ops 3 old', 't1,ops 3 new']) {
    chain.tickets([ticket]);
    await chain.run();
  }
  await jobs.run({}, 'PerTeam');
  await jobs.cli('start', 'Shop', 'PerTeam', '--key', chain.runsOf('Triage')[0].results, '--follow');
  expect(chain.summedUp()).toEqual(['ops: ops 3 new;', 'ops: ops 3 old;']);
  const allRuns = { key: `${jobs.outputs.TriageResults}day=` };
  expect((await jobs.run(allRuns, 'PerTeam')).cause).toContain('is not one run of the other job');
});

test('a night with no urgent ticket succeeds, and an event that comes twice is one run', async () => {
  await deploy();
  chain.tickets(['t1,ops 1 slow']);
  await chain.run();
  world.cloud.services.emit(world.cloud.services.events.find(({ detail }) => detail.job === 'Shop/Triage'));
  await world.cloud.states.idle();
  expect(chain.runsOf('PerTeam')).toMatchObject([{ status: 'succeeded', rows: 0 }]);
});

test('a chain made by hand, from a rule and the folder of results, reads only the run of each event', async () => {
  await jobs.deploy(TRIAGE, (job, stack) => {
    const next = perTeam(job, world.endpoint(stack), {
      properties: asking('{{ gist }}'),
      dataset: Dataset.fromBucket(job.bucket, `${job.prefix}results/`),
      runAfter: undefined,
    });
    job.onSucceeded('Next', { target: new SfnStateMachine(next.stateMachine) });
  });
  for (const ticket of ['t1,ops 3 old', 't1,ops 3 new']) {
    chain.tickets([ticket]);
    await chain.run();
  }
  expect(chain.runsOf('PerTeam')).toMatchObject([{ rows: 1 }, { rows: 1 }]);
  expect(chain.summedUp()).toEqual(['old', 'new']);
});

test('any event starts a run, as of its time, and rules that make a circle stop after one turn', async () => {
  await jobs.deploy(noDataset('{{ scheduled_time }}'), (job, stack) => {
    const next = perTeam(job, world.endpoint(stack), noDataset());
    next.onSucceeded('Back', { target: new SfnStateMachine(job.stateMachine) });
  });
  const time = '2027-01-02T03:00:00Z';
  await chain.run({ id: 'e1', source: 'aws.events', 'detail-type': 'Scheduled Event', time, detail: {} });
  expect(jobs.asked()).toEqual([time, 'Hi']);
});

test("a run on a pipeline's test rows delivers nothing, and starts no other job", async () => {
  await jobs.deploy(
    (stack) => ({ ...TRIAGE, deliverTo: [Delivery.toTopic(new Topic(stack, 'Teams'))] }),
    (job, stack) => perTeam(job, world.endpoint(stack)),
  );
  world.cloud.aws.s3.put(jobs.outputs.TriageLatest.replace('latest.json', 'inbox/cases.csv'), ticketsFile());
  expect((await chain.run({ inbox: { dataset: 'inbox/cases.csv' } })).status).toBe('SUCCEEDED');
  expect([chain.runsOf('PerTeam'), world.cloud.services.messages]).toEqual([[], []]);
});

test('jobs in a group follow each other, and deliver', async () => {
  const stack = newStack();
  const shared = { endpoint: world.endpoint(stack), group: new JobGroup(stack, 'Llm'), budget: Budget.unlimited() };
  const dataset = Dataset.fromBucket(tickets(stack), 'open/');
  const triage = new CompletionJob(stack, 'Triage', { ...shared, ...TRIAGE, dataset });
  perTeam(triage, shared.endpoint, { ...shared, deliverTo: [Delivery.toTopic(new Topic(stack, 'Teams'))] });
  await world.cloud.deploy(stack);
  chain.tickets();
  await jobs.cli('start', 'Shop', 'Triage');
  await world.cloud.states.idle();
  expect(jobs.finished().map(({ job }) => job)).toEqual(['Shop/Triage', 'Shop/PerTeam']);
  expect(world.cloud.services.messages).toHaveLength(2);

  expect((await jobs.cli('forget', 'Shop', '--id', 't4', '--json')).json.jobs).toEqual([
    { job: 'Shop Triage', rows: ['t4'] },
    { job: 'Shop PerTeam', rows: ['ops'] },
  ]);
});

describe('synth', () => {
  function declare(second, first = (_) => ({})) {
    const stack = newStack();
    const endpoint = world.endpoint(stack);
    const dataset = Dataset.fromBucket(tickets(stack), 'open/');
    const triage = new CompletionJob(stack, 'Triage', {
      ...{ endpoint, dataset, budget: Budget.unlimited() },
      ...TRIAGE,
      ...first(stack),
    });
    perTeam(triage, endpoint, second(triage, stack));
  }
  const reading = (options) => (triage) => ({
    dataset: Dataset.fromResultsOf(triage, { groupBy: ['team'], ...options }),
  });

  test.each([
    [
      reading({ where: 'urgncy > 3' }),
      /Shop\/PerTeam: the results of Shop\/Triage have no column "urgncy".*write urgency/,
    ],
    [reading({ groupBy: ['team', 'region'] }), /no column "region".*add it to that job's carry/],
    [reading({ where: 'urgency = 3' }), /where is not a valid condition/],
    [() => ({ properties: asking('{% for t in rows %}{{ t.subject }}{% endfor %}') }), /no column "subject"/],
    [() => ({ properties: asking('{{ body }}') }), /A group has only "team", "rows", and no "body"/],
    [(_, stack) => ({ deliverTo: [Delivery.toTopic(new Topic(stack, 'T'), { subject: '{{ taem }}' })] }), /write team/],
    [() => ({ deliverTo: [Delivery.toParameter('/sum')] }), /a parameter holds a single answer/],
  ])('refuses what a run would lack (%#)', (second, message) => expect(() => declare(second)).toThrow(message));

  test("takes any column of a job that carries '*'", () => {
    expect(() => declare(reading({ where: 'region' }), () => ({ carry: ['*'] }))).not.toThrow();
  });

  test('refuses a circle', () => {
    const imported = (stack) =>
      CompletionJob.fromAttributes(stack, 'Later', {
        name: 'Shop/PerTeam',
        stateMachineArn: 'arn:aws:states:us-east-1:123456789012:stateMachine:later',
        bucket: Bucket.fromBucketName(stack, 'Kept', 'kept'),
      });
    expect(() =>
      declare(
        () => ({}),
        (stack) => ({ runAfter: imported(stack) }),
      ),
    ).toThrow('in a circle (Shop/PerTeam after Shop/Triage after Shop/PerTeam)');
  });
});
