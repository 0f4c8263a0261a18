import { CfnOutput, CfnParameter, Duration } from 'aws-cdk-lib';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { ChatCompletion, Expectation, ModelEndpoint, Unanswered } from 'cdk-chat-completions';
import { cli } from '../support/cli';
import { AwsError } from '../support/cloud/aws-error';
import { fails, says } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { asking, newStack, useWorld } from '../support/world';

const world = useWorld();
/** A wait this long ends the retries at once. */
const OUTAGE = fails(503, {}, { 'retry-after': '600' });
const HTTP_503 = /HTTP 503 from 127\.0\.0\.1:\d+/;
const reading = (review, stack) => new CfnOutput(stack, 'Text', { value: review.content });
const use = { whenUnanswered: Unanswered.use('See the log') };
const keep = (prompt, more = {}) => ({
  whenUnanswered: Unanswered.keepPrevious('First'),
  properties: asking(prompt, more),
});
const schema = {
  type: 'object',
  properties: { kind: { type: 'string' }, note: { type: 'string' } },
  required: ['kind'],
};
const structured = { ResponseFormat: { json_schema: { name: 'label', schema } } };

test('a stand-in lets the deploy go on, and is marked in the outputs and a metric', async () => {
  world.model.reply(OUTAGE);
  const { outputs } = await world.deploy(use, reading);
  expect(outputs.Text).toBe('See the log');
  expect(outputs.ReviewAnswer).toMatch(/^See the log \[stand-in: HTTP 503 from /);
  expect(outputs.ReviewVerdict).toMatch(/^unanswered: HTTP 503 from /);
  expect(JSON.parse(outputs.ReviewJson)).toMatchObject({ standIn: 'text', failure: expect.stringMatching(HTTP_503) });
  expect(world.cloud.lambda.metric('StandIns')).toEqual([1]);
});

test('it is not stored, so the next update of the same request asks', async () => {
  world.model.reply(OUTAGE, says('Real'));
  await world.deploy(use, reading);
  const { outputs } = await world.deploy({ ...use, timeout: Duration.minutes(1) }, reading);
  expect(outputs).toMatchObject({ Text: 'Real', ReviewAnswer: 'Real', ReviewVerdict: 'passed' });
});

test('fallbacks come first', async () => {
  world.model.reply(({ body }) => (body.model === 'backup' ? says('Backup') : OUTAGE));
  expect((await world.deploy({ ...use, fallbacks: [{ model: 'backup' }] })).outputs.ReviewAnswer).toBe('Backup');
});

test('whoever reads its address finds it, marked', async () => {
  world.model.reply(OUTAGE);
  const { outputs } = await world.deploy(
    use,
    (review, stack) => new CfnOutput(stack, 'At', { value: review.resultAddress }),
  );
  expect(JSON.parse(world.cloud.aws.s3.text(outputs.At))).toMatchObject({
    standIn: true,
    answer: { content: 'See the log' },
  });
});

test('it may hold deploy-time values, and stands for the arguments of a forced tool', async () => {
  world.model.reply(OUTAGE);
  const { outputs } = await world.deploy(
    (stack) => ({
      properties: asking('Hi', { Tool: { function: { name: 'label', parameters: schema } }, ToolChoice: 'required' }),
      whenUnanswered: Unanswered.use(`{"kind":"${new CfnParameter(stack, 'Kind', { default: 'fix' }).valueAsString}"}`),
    }),
    (review, stack) => new CfnOutput(stack, 'Label', { value: review.toolArguments('label', 'kind') }),
  );
  expect(outputs.Label).toBe('fix');
});

test('an advisory gate does not judge it', async () => {
  world.model.reply(OUTAGE);
  const { outputs } = await world.deploy({ ...use, expect: [Expectation.contains('log')], advisory: true });
  expect(outputs.ReviewVerdict).toMatch(/^unanswered \(advisory\): HTTP 503/);
});

describe('keepPrevious', () => {
  test('gives its text on a first deploy', async () => {
    world.model.reply(OUTAGE);
    expect((await world.deploy(keep('One'), reading)).outputs.Text).toBe('First');
  });

  test('may be added during the outage, and holds through several deploys', async () => {
    world.model.reply(says('Earlier'), OUTAGE);
    await world.deploy({}, reading);
    await world.deploy(keep('Two'), reading);
    const { outputs } = await world.deploy(keep('Three'), reading);
    expect(outputs.Text).toBe('Earlier');
    expect(JSON.parse(outputs.ReviewJson).standIn).toBe('previous');
  });

  test('keeps what the stack shows, and not an answer that was rolled back', async () => {
    world.model.reply(says('Shown'), says('Rolled back'), OUTAGE);
    await world.deploy(keep('One'), reading);
    const failing = (review, stack) => review.guard(new Queue(stack, 'Broken'));
    expect((await world.deploy(keep('Two'), failing, { failAt: 'Broken' })).status).toBe('UPDATE_ROLLBACK_COMPLETE');
    expect((await world.deploy(keep('Three'), reading)).outputs.Text).toBe('Shown');
  });

  test('passes over an answer that misses the new schema', async () => {
    world.model.reply(says('Plain text'), OUTAGE);
    await world.deploy();
    const props = { properties: asking('Hi', structured), whenUnanswered: Unanswered.keepPrevious('{"kind":"none"}') };
    expect((await world.deploy(props, reading)).outputs.Text).toBe('{"kind":"none"}');
  });
});

describe('a rollback brings back a stand-in with no call', () => {
  const failing = (review, stack) => review.guard(new Queue(stack, 'Broken'));
  test.each([
    ['the previous answer', ['Shown'], 'Shown'],
    ['the text', [], 'First'],
  ])('%s, which a later outage keeps too', async (_, answers, shown) => {
    world.model.reply(...answers.map((answer) => says(answer)), OUTAGE, says('Rolled back'), OUTAGE);
    for (const prompt of [...answers, 'In an outage']) await world.deploy(keep(prompt));
    const before = world.cloud.replies.at(-1).Data;
    await world.deploy(keep('Never released'), failing, { failAt: 'Broken' });
    expect(world.cloud.replies.at(-1).Data).toEqual(before);
    expect(world.model.requests).toHaveLength(answers.length + 2);
    expect(world.cloud.lambda.metric('StandIns')).toEqual([1, 1]);
    expect((await world.deploy(keep('Later'), reading)).outputs.Text).toBe(shown);
  });
});

describe('going back to a request that had no answer', () => {
  const advisory = { expect: [Expectation.lacks('x')], advisory: true };
  async function thereAndBack(props) {
    world.model.reply(OUTAGE, says('Other'), says('Real'));
    for (const prompt of ['A', 'B']) await world.deploy({ ...props, properties: asking(prompt) });
    return (await world.deploy({ ...props, properties: asking('A') })).outputs.ReviewAnswer;
  }

  test.each([use, advisory, { ...use, ...advisory }])('asks again (%#)', async (props) => {
    expect(await thereAndBack(props)).toBe('Real');
  });

  test("counts as a rollback where the stack's status is out of reach", async () => {
    world.cloud.aws.intercept = ({ service }) => {
      if (service === 'cloudformation') throw new AwsError(403, 'AccessDenied');
    };
    expect(await thereAndBack(use)).toMatch(/^See the log \[stand-in/);
  });
});

test('run shows a stand-in as one, and succeeds', async () => {
  world.model.reply(OUTAGE);
  const stack = newStack();
  const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: world.model.baseUrl });
  new ChatCompletion(stack, 'Review', { ...use, endpoint, properties: asking('Hi') });
  const { status, stdout } = await cli(['run', '--app', (stack.node.root as any).synth().directory], {
    cwd: scratchFolder(),
  });
  expect([status, stdout]).toEqual([0, expect.stringMatching(/a stand-in.*See the log.*HTTP 503/s)]);
});

test.each([
  ['a gate that blocks', { ...use, expect: [Expectation.lacks('x')] }, /past a gate that judged nothing/],
  ['text that is not JSON', { ...use, properties: asking('Hi', structured) }, /not JSON that fits/],
  [
    'JSON that misses the schema',
    { whenUnanswered: Unanswered.keepPrevious('{}'), properties: asking('Hi', structured) },
    /required property 'kind'/,
  ],
  ['empty text', { whenUnanswered: Unanswered.use(' ') }, /is empty/],
  [
    'a field that only the stand-in lacks',
    { whenUnanswered: Unanswered.use('{"kind":"a"}'), properties: asking('Hi', structured) },
    /reads field\('note'\), which the text/,
  ],
])('%s stops synth', (_, props, message) => {
  const stack = newStack();
  expect(() =>
    new ChatCompletion(stack, 'Review', { endpoint: world.endpoint(stack), properties: asking('Hi'), ...props }).field(
      'note',
    ),
  ).toThrow(new RegExp(`^Shop/Review: .*${message.source}`));
});

describe('without a stand-in the deploy fails, with the status and the host', () => {
  test.each([
    ['an outage', [OUTAGE], {}, HTTP_503],
    ['an outage that ends in a timeout', [fails(503), { hang: true }], { timeout: Duration.seconds(3) }, HTTP_503],
    ['a refusal', [says(null, { message: { refusal: 'No' } })], {}, /HTTP 200 from 127\.0\.0\.1:\d+/],
    ['an advisory gate whose answer is read', [OUTAGE], { expect: [Expectation.lacks('x')], advisory: true }, HTTP_503],
  ])('%s', async (_, replies, props, message) => {
    world.model.reply(...replies);
    expect((await world.deploy(props, reading)).reason).toMatch(message);
  });
});
