import { Queue } from 'aws-cdk-lib/aws-sqs';
import { ChatCompletion, Expectation } from 'cdk-chat-completions';
import { callsTool, completion, fails, says } from '../support/fake-model';
import { asking, newStack, useWorld } from '../support/world';

const world = useWorld();
const YES = says('{"safe":true,"reason":"It only adds a column"}');
const NO = says('{"safe":false,"reason":"It drops a table"}');
const gate = { expect: [Expectation.fieldEquals('safe', true)] };
const guarding = (review, stack) => review.guard(new Queue(stack, 'AMigration'));

test.each([
  [
    Expectation.fieldEquals('risk.score', 3),
    Expectation.fieldEquals('risk', { score: 4 }),
    'risk to be {"score":4}, got {"score":3}',
  ],
  [
    Expectation.fieldEquals('owner', null),
    Expectation.fieldEquals('absent', null),
    'absent to be null, got no such field',
  ],
  [
    Expectation.fieldOneOf('kind', ['Fix', 'x']),
    Expectation.fieldOneOf('kind', ['a', 'b']),
    'kind to be one of "a", "b", got "Fix"',
  ],
  [
    Expectation.fieldInRange('risk.score', { min: 3, max: 3 }),
    Expectation.fieldInRange('owner', { max: 2 }),
    'owner to be at most 2, got null',
  ],
  [Expectation.contains('FIX', { ignoreCase: true }), Expectation.contains('FIX'), 'the text to contain "FIX", got'],
  [Expectation.lacks('drop'), Expectation.lacks('Fix'), 'the text to lack "Fix", got'],
  [Expectation.matches('"score":\\d'), Expectation.matches('^Yes'), 'the text to match "^Yes", got'],
])('one expectation holds and its twin says what came (%#)', async (holds, breaks, message) => {
  world.model.reply(says('{"kind":"Fix","risk":{"score":3},"owner":null}'));
  const { reason } = await world.deploy({ expect: [holds, breaks] });
  expect(reason).toContain(`The model said no: expected ${message}`);
  expect(reason.match(/expected/g)).toHaveLength(1);
});

test('a tool call can be expected, and its arguments are its fields', async () => {
  const properties = asking('Hi', { Tools: ['approve', 'reject'].map((name) => ({ function: { name } })) });
  world.model.reply(callsTool('reject', { safe: true, why: 'Too late' }));
  const { reason } = await world.deploy({
    properties,
    reasonField: 'why',
    expect: [Expectation.calledTool('approve'), ...gate.expect],
  });
  expect(reason).toMatch(/^The model said no: expected a call to approve, got \["reject"\]\. Its reason: Too late/);
});

test('equals wants the whole text, where contains takes a part', async () => {
  world.model.reply(says('Not spam\n'));
  expect(
    (await world.deploy({ expect: [Expectation.equals('not spam', { ignoreCase: true })] })).reason,
  ).toBeUndefined();
  expect((await world.deploy({ expect: [Expectation.equals('spam')] })).reason).toContain(
    'to be "spam", got "Not spam"',
  );
});

test("a gate does not pass on the model's reasoning", async () => {
  world.model.reply(says('<think>Should I say APPROVED? No.</think>\nREJECTED'));
  expect((await world.deploy({ expect: [Expectation.contains('APPROVED')] })).reason).toContain('got "REJECTED"');
});

test('a pattern that would backtrack for ever still lets CloudFormation have its reply', async () => {
  world.model.reply(says('The quick brown fox jumps over the lazy dog and then runs far into the wood.'));
  const { reason } = await world.deploy({ expect: [Expectation.matches('^(\\w+\\s?)*$')] });
  expect(reason).toMatch(/expected the text to match .*, got "The quick/);
});

test('every choice must pass', async () => {
  world.model.reply(
    says('', { choices: [YES, NO].map(({ body }) => completion(body.choices[0].message.content).choices[0]) }),
  );
  expect((await world.deploy({ ...gate, properties: asking('Hi', { N: 2 }) })).reason).toMatch(
    /Its reason: It drops a table/,
  );
});

test('a guarded resource is not touched before a yes', async () => {
  const stack = newStack();
  const migration = new Queue(stack, 'Migration');
  new ChatCompletion(stack, 'Review', { ...gate, endpoint: world.endpoint(stack), properties: asking('Hi') }).guard(
    migration,
  );
  world.model.reply(() => (world.cloud.resources('AWS::SQS::Queue').length === 0 ? YES : NO));
  expect((await world.cloud.deploy(stack)).outputs.ReviewVerdict).toBe('passed');
});

test('deploying again cannot roll the dice, and the rollback is not blocked', async () => {
  world.model.reply(YES, NO, YES);
  await world.deploy(gate, guarding);
  for (let tries = 0; tries < 2; tries++) {
    expect(await world.deploy({ ...gate, properties: asking('Drop it') }, guarding)).toMatchObject({
      status: 'UPDATE_ROLLBACK_COMPLETE',
      reason: expect.stringMatching(/expected safe to be true, got false\. Its reason: It drops a table/),
    });
  }
  expect(world.model.requests).toHaveLength(2);
});

test('no answer fails too, and is told apart from a no', async () => {
  world.model.reply(fails(401));
  expect((await world.deploy(gate)).reason).toMatch(/^There was no answer: HTTP 401/);
});

test.each([
  [NO, /^rejected \(advisory\): expected safe to be true/],
  [fails(401), /^unanswered \(advisory\): HTTP 401 from 127\.0\.0\.1:\d+: the key was refused/],
])('an advisory gate reports its verdict and stops nothing', async (reply, verdict) => {
  world.model.reply(reply);
  expect((await world.deploy({ ...gate, advisory: true })).outputs.ReviewVerdict).toMatch(verdict);
});

test('a waiver lets one verdict through with its reason, and no other', async () => {
  world.model.reply(NO);
  const [, key] = /waive the key (\w+)/.exec((await world.deploy(gate)).reason);
  const waived = { ...gate, waivers: [{ key, reason: 'Hotfix' }] };
  expect((await world.deploy(waived)).outputs.ReviewVerdict).toMatch(/^rejected \(waived: Hotfix\)/);
  expect((await world.deploy({ ...waived, properties: asking('Another') })).status).toBe('UPDATE_ROLLBACK_COMPLETE');
});

test('a sensitive gate does not quote the answer', async () => {
  world.model.reply(NO);
  const { reason } = await world.deploy({ ...gate, sensitive: true });
  expect(reason).toMatch(/^The model said no/);
  expect(reason + world.cloud.lambda.logs).not.toContain('drops');
});

test.each([
  [Expectation.lacks('DROP'), /to lack "DROP"/],
  [Expectation.fieldEquals('safe', true), /safe to be true, got false/],
])('every tool call is judged, beside the content', async (expectation, message) => {
  const tool_calls = ['{"safe":true}', '{"safe":false,"sql":"DROP"}'].map((text) => ({
    function: { name: 'run', arguments: text },
  }));
  world.model.reply(says('Running it now', { message: { tool_calls } }));
  expect(
    (await world.deploy({ expect: [expectation], properties: asking('Hi', { Tool: { function: { name: 'run' } } }) }))
      .reason,
  ).toMatch(message);
});

test('a waiver of an outage does not waive a later no, nor does that no block the rollback to it', async () => {
  world.cloud.aws.secrets.clear();
  const [, key] = /^There was no answer: The secret openai cannot be read.*waive the key (\w+)/.exec(
    (await world.deploy(gate)).reason,
  );
  const waived = { ...gate, waivers: [{ key, reason: 'Outage' }] };
  expect((await world.deploy(waived)).outputs.ReviewVerdict).toMatch(/^unanswered \(waived: Outage\): The secret/);

  world.cloud.aws.secrets.set('openai', { value: 'sk-1' });
  world.model.reply(NO);
  expect(await world.deploy({ ...waived, reasonField: 'reason' })).toMatchObject({
    status: 'UPDATE_ROLLBACK_COMPLETE',
    reason: expect.stringMatching(/^The model said no/),
  });
  expect(world.model.requests).toHaveLength(1);
});
