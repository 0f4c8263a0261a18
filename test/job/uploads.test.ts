import { JobGroup } from 'cdk-chat-completions';
import { echo, until } from '../support/batch';
import { AwsError } from '../support/cloud/aws-error';
import { TokenBucket } from '../support/cloud/token-bucket';
import { useJobs } from '../support/jobs';
import { uploadAtOnce } from '../support/uploads';

const jobs = useJobs();
const { world } = jobs;
const upload = (name, text = name, version?) =>
  world.cloud.services.upload('tickets', `open/${name}.csv`, `text\n${text}`, version);
const executions = () => [...world.cloud.states.executions.values()];
const waiting = () => [...world.cloud.aws.s3.objects.keys()].filter((key) => key.includes('/triggers/uploads/'));

/** Starts a run on the upload `first` that lasts until the returned function is called. */
async function keepBusy() {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  world.model.reply((request) => released.then(() => echo(request)));
  upload('first');
  await until(() => jobs.asked().length > 0);
  return async () => {
    release();
    await world.cloud.states.idle();
  };
}

const allButFirstEnded = () => Promise.all(executions().map(({ ended }, index) => index > 0 && ended));

beforeEach(() => jobs.deploy({ runOnUpload: true }));

test('a burst runs each object once, and four times the uploads cost four times as much', async () => {
  const [few, many] = [await uploadAtOnce(jobs, 6, 'few'), await uploadAtOnce(jobs, 24, 'many')];
  for (const unit of Object.keys(few)) expect(many[unit] / few[unit]).toBeLessThan(1.25);
  expect([world.cloud.states.waits, waiting()]).toEqual([[], []]);
});

test("a group's job has a queue of its own", async () => {
  await world.cloud.destroy('Shop');
  await jobs.deploy((stack) => ({ runOnUpload: true, group: new JobGroup(stack, 'Llm') }));
  const finish = await keepBusy();
  for (const name of ['a', 'b']) upload(name);
  await finish();
  expect([jobs.asked().sort(), waiting()]).toEqual([['a', 'b', 'first'], []]);
});

test("without runOnUpload, events from the user's own rule wait their turn", async () => {
  await jobs.deploy();
  await Promise.all(['a', 'b'].map((name) => jobs.run(upload(name))));
  expect([jobs.asked().sort(), waiting()]).toEqual([['a', 'b'], []]);
});

test('uploads wait in the order of their times, with no execution open, and keep those times', async () => {
  const finish = await keepBusy();
  for (const day of ['03', '01', '02']) {
    jobs.rows([day], `open/${day}.csv`);
    const detail = { bucket: { name: 'tickets' }, object: { key: `open/${day}.csv`, sequencer: day } };
    world.cloud.services.emit({
      source: 'aws.s3',
      'detail-type': 'Object Created',
      time: `2020-01-${day}T00:00:00Z`,
      detail,
    });
  }
  await allButFirstEnded();
  expect(executions().map(({ output }) => output?.status)).toEqual([undefined, 'queued', 'queued', 'queued']);
  expect((await jobs.cli('status', 'Shop', 'Triage')).stdout).toContain('Uploads that wait for their runs: 3');

  await finish();
  expect(jobs.asked()).toEqual(['first', '01', '02', '03']);
  expect(jobs.finished().at(-1).results).toContain('/day=2020-01-03/');
});

test('an upload that is overwritten before its run is skipped as superseded', async () => {
  const finish = await keepBusy();
  upload('a', 'old');
  await allButFirstEnded();
  upload('a', 'new');
  await finish();
  expect(jobs.asked()).toEqual(['first', 'new']);
  expect(jobs.finished()).toMatchObject([{ status: 'succeeded' }, { status: 'succeeded' }]);
  expect(executions().map(({ output }) => output)).toContainEqual({
    status: 'skipped',
    cause: expect.stringContaining('superseded'),
  });
});

test('an event that comes again, while it waits or after its run, is one run', async () => {
  const finish = await keepBusy();
  const event = world.cloud.services.emit(upload('a'));
  await finish();
  world.cloud.services.emit(event);
  upload('b');
  await world.cloud.states.idle();
  expect([jobs.asked(), jobs.finished().length, waiting()]).toEqual([['first', 'a', 'b'], 3, []]);
});

test('a step whose reply is lost runs its upload once all the same', async () => {
  const repeated = new Set();
  const [{ arn }] = world.cloud.resources('AWS::Lambda::Function').filter(({ id }) => id.startsWith('Triage'));
  world.cloud.states.beforeTask = async (payload) => {
    const step = `${payload.step} ${payload.execution?.arn}`;
    if (!/^(begin|finish)/.test(step) || repeated.has(step) || repeated.size > 20) return;
    repeated.add(step);
    await world.cloud.invoke(arn, payload);
  };
  for (const name of ['a', 'b', 'c']) upload(name);
  await world.cloud.states.idle();
  expect([jobs.asked().sort(), waiting()]).toEqual([['a', 'b', 'c'], []]);
  expect(new Set(jobs.finished().map(({ run }) => run)).size).toBe(3);
});

test('an upload whose run fails, or whose object is gone, holds up no other', async () => {
  const finish = await keepBusy();
  for (const name of ['gone', 'b']) upload(name);
  upload('bad', '"a"b');
  world.cloud.aws.s3.objects.delete('tickets/open/gone.csv');
  await finish();
  expect(jobs.asked()).toEqual(['first', 'b']);
  expect(jobs.finished().filter(({ status }) => status === 'failed')).toHaveLength(2);
});

test('the queue goes on after StopExecution', async () => {
  const finish = await keepBusy();
  upload('a');
  await allButFirstEnded();
  world.cloud.states.stop(executions()[0].executionArn);
  await finish();
  expect(jobs.asked()).toEqual(['first', 'a']);
});

test('housekeeping restarts a queue whose last run could not start the next', async () => {
  const finish = await keepBusy();
  upload('a');
  await allButFirstEnded();
  world.cloud.aws.intercept = ({ target }) => {
    if (target === 'StartExecution') throw new AwsError(400, 'KmsInvalidStateException');
  };
  await finish();
  expect([executions()[0].status, jobs.asked()]).toEqual(['FAILED', ['first']]);

  world.cloud.aws.intercept = undefined;
  await world.cloud.services.fireRateRules();
  await world.cloud.states.idle();
  expect(jobs.asked()).toEqual(['first', 'a']);
});

test('a paused job keeps its queue until it is enabled again', async () => {
  const finish = await keepBusy();
  upload('a');
  await allButFirstEnded();
  await jobs.deploy({ runOnUpload: true, enabled: false });
  await finish();
  expect([jobs.asked(), waiting().length]).toEqual([['first'], 1]);

  await jobs.deploy({ runOnUpload: true });
  await world.cloud.services.fireRateRules();
  await world.cloud.states.idle();
  expect(jobs.asked()).toEqual(['first', 'a']);
});

test('a run that waits its turn outlasts a throttled DescribeExecution', async () => {
  const finish = await keepBusy();
  const { states } = world.cloud;
  states.quotas.DescribeExecution = new TokenBucket(0, 0);
  jobs.rows(['by hand'], 'open/b.csv');
  const second = jobs.start({ key: 'open/b.csv' });
  await until(() => states.waits.length > 0);
  await finish();
  expect([second.status, jobs.asked()]).toEqual(['SUCCEEDED', ['first', 'by hand']]);
  expect(states.throttledCalls).toBeGreaterThan(0);
});
