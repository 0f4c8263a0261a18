import { Key } from 'aws-cdk-lib/aws-kms';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { Delivery, Expectation } from 'cdk-chat-completions';
import { numbered } from '../support/batch';
import { AwsError } from '../support/cloud/aws-error';
import { says } from '../support/fake-model';
import { noDataset, useJobs } from '../support/jobs';
import { queueOf, TICKETS, TRIAGE, useChain } from './support';

const jobs = useJobs();
const { world } = jobs;
const chain = useChain(jobs);

const toQueue = (options = {}, props = {}, fifo = false) =>
  jobs.deploy((stack) => ({ ...props, deliverTo: [Delivery.toQueue(queueOf(stack, fifo), options)] }));
const bodies = () => world.cloud.services.queued.map(({ MessageBody }) => JSON.parse(MessageBody));
const rowIds = () => bodies().map(({ row }) => row.id);
const callsOf = (action) => world.cloud.aws.calls.filter((call) => call.action === action).length;
const refuse = (isRefused, status = 400) => {
  world.cloud.messaging.beforeMessage = (message) => {
    if (isRefused(message)) throw new AwsError(status, 'Refused');
  };
};

test('each answered row that meets where goes to the queue as typed JSON, even if other rows fail', async () => {
  await jobs.deploy((stack) => {
    const queue = new Queue(stack, 'Queue', { encryptionMasterKey: new Key(stack, 'QueueKey') });
    return { ...TRIAGE, deliverTo: [Delivery.toQueue(queue, { where: 'urgency >= 4' })] };
  });
  chain.tickets([...TICKETS, 't5,ops 5 bad', 't6,ops 4 \uffff']);
  await jobs.run();
  const [{ run, status, delivered }] = jobs.finished();
  expect([status, delivered]).toEqual(['failed', 3]);
  expect(bodies()).toMatchObject([
    { job: 'Shop/Triage', run, row: { id: 't3', body: 'billing 5 twice', urgency: 5, tags: ['billing'] } },
    { row: { id: 't4' } },
    { row: { gist: '\uffff' } },
  ]);
});

test('a FIFO queue gets the rows in order, ten to a call, each under its own id', async () => {
  await toQueue({}, {}, true);
  jobs.rows(numbered(45));
  await jobs.run();
  expect(bodies().map(({ row }) => row.content)).toEqual(numbered(45).map((text) => `Re: ${text}`));
  expect(world.cloud.services.queued.map((each) => each.MessageDeduplicationId)).toEqual(bodies().map(({ id }) => id));
  expect(callsOf('sqs:SendMessage')).toBe(5);
});

test.each([
  ['a single answer', noDataset(), 1],
  ['rows', {}, 2],
])('a FIFO topic takes %s', async (_, props, count) => {
  await jobs.deploy((stack) => ({
    ...props,
    deliverTo: [Delivery.toTopic(new Topic(stack, 'Team', { fifo: true, topicName: 'team.fifo' }))],
  }));
  jobs.rows(['a', 'a']);
  expect((await jobs.run()).status).toBe('SUCCEEDED');
  expect(world.cloud.services.messages).toHaveLength(count);
});

test('a resume sends only what is missing, under the id that it had', async () => {
  await toQueue();
  jobs.rows(numbered(30));
  const refused: string[] = [];
  refuse(({ Id, MessageBody }) => MessageBody.includes('row 17') && refused.push(Id));
  expect((await jobs.run()).cause).toMatch(/refused it \(Refused\).*resume the run/);
  expect(bodies()).toHaveLength(29);

  refuse(() => false);
  const { output } = await jobs.run({ resume: jobs.finished()[0].run });
  expect([output.delivered, jobs.asked().length]).toEqual([30, 30]);
  expect(bodies().slice(29)).toMatchObject([{ id: refused[0], row: { content: 'Re: row 17' } }]);
});

test('an entry that the service drops is sent again, alone', async () => {
  await toQueue();
  jobs.rows(numbered(5));
  let drops = 2;
  refuse(({ MessageBody }) => MessageBody.includes('row 3') && drops-- > 0, 500);
  expect((await jobs.run()).status).toBe('SUCCEEDED');
  expect(rowIds()).toEqual(['1', '2', '3', '5', '4']);
});

test('a step that runs out of time goes on where it was', async () => {
  await toQueue();
  jobs.rows(numbered(1200));
  // The step's share for sending is over by the time that its first call is answered.
  world.cloud.aws.intercept = async ({ target }) => {
    if (target === 'SendMessageBatch' && bodies().length === 0) await new Promise((done) => setTimeout(done, 2600));
  };
  world.cloud.lambda.timeoutMs = 10_000;
  expect((await jobs.run()).output.delivered).toBe(1200);
  expect([rowIds().length, new Set(rowIds()).size]).toEqual([1200, 1200]);
  const reads = world.cloud.aws.calls.filter(({ action }) => action === 's3:GetObject');
  expect(reads.filter(({ resource }) => resource.endsWith('progress.json')).length).toBeGreaterThan(1);
});

test('onlyNew leaves out reused rows, but not those that no run has delivered', async () => {
  await toQueue({ onlyNew: true }, { ...TRIAGE, dedupe: true });
  chain.tickets(['t1,ops 1 a', 't2,ops 1 a']);
  await jobs.run();
  // An answer's time is stored in seconds.
  await new Promise((done) => setTimeout(done, 1000));
  await jobs.run();
  expect(rowIds()).toEqual(['t1', 't2']);

  chain.tickets(['t1,ops 1 a', 't3,ops 1 b']);
  refuse(() => true);
  await jobs.run();
  refuse(() => false);
  await jobs.run();
  await jobs.run();
  expect(rowIds()).toEqual(['t1', 't2', 't3']);
});

test('onlyNew sends the rows past the ceiling in the next run, and none twice', async () => {
  await toQueue({ onlyNew: true, maxMessages: 3 });
  jobs.rows(numbered(5));
  for (let run = 0; run < 3; run++) await jobs.run();
  expect(rowIds()).toEqual(['1', '2', '3', '4', '5']);
  expect(jobs.finished().map(({ status }) => status)).toEqual(['failed', 'succeeded', 'succeeded']);
});

test('onlyNew still sends a refused row after a run of other rows has succeeded', async () => {
  await toQueue({ onlyNew: true }, TRIAGE);
  for (const [run, row] of ['t1,ops 5 down', 't2,ops 5 fire', 't1,ops 5 down', 't1,ops 5 down'].entries()) {
    refuse(() => run === 0);
    chain.tickets([row]);
    await jobs.run();
  }
  expect(rowIds()).toEqual(['t2', 't1']);
});

test('a row too large for a message goes as its address', async () => {
  await jobs.deploy((stack) => ({
    deliverTo: [Delivery.toQueue(queueOf(stack)), Delivery.toTopic(new Topic(stack, 'Team'))],
  }));
  const [fits, large] = ['é'.repeat(100_000), 'é'.repeat(140_000)];
  world.model.reply(({ body }) => says(body.messages[0].content === 'large' ? large : fits));
  jobs.rows(['a', 'b', 'large']);
  expect((await jobs.run()).output.delivered).toBe(6);
  const { address } = bodies().find((body) => !body.row);
  expect(jobs.json(address)).toMatchObject({ id: '3', content: large });
  expect(world.cloud.services.messages.map(({ Message }) => Message).sort()).toEqual([address, fits, fits]);
});

test('a topic gets 100 messages at most, and the rest once the ceiling is raised', async () => {
  const toTopic = (options) =>
    jobs.deploy((stack) => ({ deliverTo: [Delivery.toTopic(new Topic(stack, 'Team'), options)] }));
  await toTopic({});
  jobs.rows(numbered(130));
  expect((await jobs.run()).cause).toMatch(/more than 100 messages.*raise its maxMessages/);
  expect([world.cloud.services.messages.length, callsOf('sns:Publish')]).toEqual([100, 10]);

  await toTopic({ maxMessages: 130 });
  expect((await jobs.run({ resume: jobs.finished()[0].run })).status).toBe('SUCCEEDED');
  expect(new Set(world.cloud.services.messages.map(({ Message }) => Message)).size).toBe(130);
  expect(world.cloud.services.messages).toHaveLength(130);
});

test.each([
  [0.5, ['1']],
  [1, []],
])(
  'with a pass rate of %d, the rows that missed the gate stay back, and all do if it says no',
  async (passRate, ids) => {
    await toQueue({}, { expect: [Expectation.contains('good')], passRate });
    jobs.rows(['good', 'poor']);
    await jobs.run();
    expect(rowIds()).toEqual(ids);
  },
);
