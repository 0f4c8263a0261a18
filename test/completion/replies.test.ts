import { Duration } from 'aws-cdk-lib';
import { callsTool, delta, fails, says, startFakeModel, streams } from '../support/fake-model';
import { asking, useWorld } from '../support/world';

const world = useWorld();
const storedAnswers = () => world.cloud.aws.s3.under('shop-').filter((key) => /\/[0-9a-f]{32}\.json$/.test(key));
const answerOf = ({ outputs }) => JSON.parse(world.cloud.aws.s3.text(JSON.parse(outputs.ReviewJson).address)).answer;

const schema = { type: 'object', properties: { safe: { type: 'boolean' } }, required: ['safe'] };
const structured = { ResponseFormat: { type: 'json_schema', json_schema: { name: 'verdict', schema } } };
const tools = { Tools: [{ type: 'function', function: { name: 'judge', parameters: schema } }] };
const soon = { 'retry-after-ms': '10' };

test.each([
  [
    'a spent cap',
    says('', { choice: { finish_reason: 'length' } }),
    { MaxTokens: 10 },
    /truncated at the cap of 10 tokens/,
  ],
  ["Mistral's spent context", says('Hal', { choice: { finish_reason: 'model_length' } }), {}, /truncated/],
  [
    'a cap spent on reasoning',
    fails(400, { message: 'Could not finish the message because max_tokens' }),
    {},
    /raise MaxTokens/,
  ],
  ['one choice where N asks for two', says('One'), { N: 2 }, /1 of the 2 choices/],
  ['empty content', says(''), {}, /answer is empty/],
  ['a refusal', says(null, { message: { refusal: 'I cannot' } }), {}, /refused.*I cannot/],
  ['a filtered answer', says('', { choice: { finish_reason: 'content_filter' } }), {}, /content filter/],
  ['HTML', { body: '<html>Sign in</html>' }, {}, /not JSON; check the base URL/],
  [
    'an error under status 200',
    fails(200, { code: 400, message: 'No such provider' }),
    {},
    /200 with an error.*No such provider/,
  ],
  ['prose for a schema', says('Sure!'), structured, /not JSON.*Sure!/],
  ['JSON that breaks its schema', says('{"safe":"yes"}'), structured, /\/safe must be boolean/],
  ['text for a forced tool', says('No'), { ...tools, ToolChoice: 'required' }, /called no tool/],
  ['a tool call under "none"', callsTool('judge', { safe: true }), { ...tools, ToolChoice: 'none' }, /does not allow/],
  ['an undeclared tool', callsTool('other', {}), tools, /does not allow.*other/],
  ['bad arguments', callsTool('judge', {}), tools, /required property 'safe'/],
  ['an empty account', fails(429, { type: 'insufficient_quota' }), {}, /^HTTP 429.*no credit/],
  [
    'a request over the quota',
    fails(429, { code: 'rate_limit_exceeded', message: 'Request too large' }),
    {},
    /too large/,
  ],
  ['a wait of a day', fails(429, {}, { 'retry-after': '86400' }), {}, /in 86400 s, would be past the timeout/],
  ['a wrong key', fails(401), {}, /key was refused/],
  ['a wrong model', fails(404, { code: 'model_not_found' }), {}, /check the model's name/],
  [
    "Gemini's error list",
    { status: 400, body: [{ error: { code: 400, message: 'Unknown name' } }] },
    {},
    /Unknown name/,
  ],
  ["Mistral's detail", { status: 422, body: { detail: [{ type: 'extra_forbidden' }] } }, {}, /extra_forbidden/],
  [
    'tools on a reasoning model',
    fails(400, { param: 'reasoning_effort', message: 'Function tools with reasoning_effort are not supported' }),
    tools,
    /set reasoning_effort to "none"/,
  ],
])('%s fails at once with its cause, and is not stored', async (_, reply, properties, cause) => {
  world.model.reply(reply);
  expect((await world.deploy({ properties: asking('Hi', properties), repairs: 0 })).reason).toMatch(cause);
  expect(world.model.requests).toHaveLength(1);
  expect(storedAnswers()).toEqual([]);
});

test.each([
  ['a throttle', fails(429, { code: 'rate_limit_exceeded' }, soon)],
  ['a 500', fails(500)],
  ['an overload', fails(529)],
  ['a reset', { reset: true }],
  ['half a body', { body: '{"id":"chatcmpl-' }],
  ['a reply with no choices', says('', { choices: [] })],
  ['an upstream error under status 200', fails(200, { code: 502 })],
  ['a stream that ends after one delta', streams([delta({ content: 'Hal' })])],
  ['an error inside a stream', streams([delta({ content: 'Hal' }), { error: { code: 502 } }, '[DONE]'])],
])('%s is retried, and leaves no trace in the answer', async (_, reply) => {
  world.model.reply(reply, says('Whole'));
  expect((await world.deploy()).outputs.ReviewAnswer).toBe('Whole');
  expect(storedAnswers()).toHaveLength(1);
});

test('headers that come late, but within the timeout, succeed on the first try', async () => {
  world.model.reply({ ...says('Slow'), delayMs: 4000 });
  expect((await world.deploy({ timeout: Duration.millis(8400) })).outputs.ReviewAnswer).toBe('Slow');
  expect(world.model.requests).toHaveLength(1);
});

test('a redirect is not followed', async () => {
  const elsewhere = await startFakeModel();
  world.model.reply({ status: 307, headers: { location: `${elsewhere.baseUrl}/chat/completions` }, body: '' });
  const { reason } = await world.deploy();
  elsewhere.close();
  expect(reason).toMatch(/^HTTP 307.*redirects are not followed/);
  expect(elsewhere.requests).toEqual([]);
});

describe('a stream', () => {
  const streaming = (more = {}) => world.deploy({ properties: asking('Hi', { Stream: true, ...more }) });

  test.each(['\n', '\r\n', '\r'])('with lines that end in %j asks for its usage and is assembled', async (lineEnd) => {
    const events = [
      { id: '', model: '', choices: [] },
      { ...delta({ role: 'assistant', content: '請' }), model: 'm-1' },
      { choices: [{ index: 0 }] },
      delta({ content: ' ok' }, { finish_reason: 'stop' }),
      { choices: [], usage: { prompt_tokens: 3, completion_tokens: 2, total_tokens: 9 } },
    ];
    const reply = streams(events, lineEnd);
    world.model.reply({ ...reply, body: `: waiting${lineEnd}${lineEnd}${reply.body}` });
    expect(answerOf(await streaming())).toMatchObject({
      content: '請 ok',
      model: 'm-1',
      usage: { inputTokens: 3, outputTokens: 6 },
    });
    expect(world.model.requests[0].body.stream_options).toEqual({ include_usage: true });
  });

  const start = (id, more = {}) => ({ id, function: { name: 'judge', arguments: '{"safe":' }, ...more });
  const end = (value, more = {}) => ({ function: { arguments: `${value}}` }, ...more });
  test.each([
    [
      'by index',
      [start('a', { index: 0 }), start('b', { index: 1 }), end(true, { index: 0 }), end(false, { index: 1 })],
    ],
    ['without an index', [start('a'), end(true), start('b'), end(false)]],
  ])('joins tool calls %s', async (_, pieces) => {
    world.model.reply(streams([...pieces.map((piece) => delta({ tool_calls: [piece] })), '[DONE]']));
    expect(answerOf(await streaming(tools))).toMatchObject({
      finishReason: 'tool_calls',
      toolCalls: [
        { id: 'a', name: 'judge', arguments: { safe: true } },
        { id: 'b', name: 'judge', arguments: { safe: false } },
      ],
    });
  });
});
