import { Duration } from 'aws-cdk-lib';
import { fails, says } from '../support/fake-model';
import { useJobs } from '../support/jobs';
import { asking } from '../support/world';

const jobs = useJobs();
const { world } = jobs;
const fallbacks = [{ model: 'backup' }];
const unless = (reply) => (request) => (request.body.model === 'backup' ? says('From the backup') : reply);

test('a deploy repairs an answer that is not JSON', async () => {
  world.model.reply(says('Sure!'), says('{"ok":true}'));
  const { outputs } = await world.deploy({ properties: asking('In JSON', { ResponseFormat: 'json_object' }) });
  expect([outputs.ReviewAnswer, world.model.requests[1].body.messages.length]).toEqual(['{"ok":true}', 3]);
});

test.each([
  ['is retired', fails(404)],
  ['hangs', { hang: true }],
])('a deploy whose model %s is answered by its fallback, and says so', async (_, reply) => {
  world.model.reply(unless(reply));
  const { outputs } = await world.deploy({ fallbacks, timeout: Duration.seconds(6) });
  expect(JSON.parse(outputs.ReviewJson)).toMatchObject({ content: 'From the backup', fallback: 'backup' });
  expect(world.cloud.lambda.metric('FallbackAnswers')).toEqual([1]);
});

test('a truncated answer is accepted, and reused, only while that is asked for', async () => {
  world.model.reply(says('Y', { choice: { finish_reason: 'length' } }));
  expect((await world.deploy({ acceptTruncated: true })).outputs.ReviewAnswer).toBe('Y');
  expect((await world.deploy()).reason).toMatch(/truncated/);
});

test('a job that its fallback carried says so in its results, its event and a metric', async () => {
  await jobs.deploy({ fallbacks, dedupe: true });
  world.model.reply(unless(fails(404)));
  jobs.rows(['a', 'b', 'a']);
  expect((await jobs.run()).output).toMatchObject({ status: 'succeeded', fallbacks: { backup: 3 }, shared: 1 });
  expect(jobs.results().map(({ model }) => model)).toEqual(['backup', 'backup', 'backup']);
  expect(world.cloud.lambda.metric('FallbackAnswers')).toEqual([2]);
});
