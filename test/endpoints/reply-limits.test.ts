import { setTimeout as sleep } from 'node:timers/promises';
import { delta, fails, says, streams } from '../support/fake-model';
import { serve } from '../support/http';
import { KEY, useClient } from './client';

const world = useClient();

/** A server whose one reply the test writes piece by piece. */
async function withOpenReply(options, use) {
  let opened: (response) => void;
  const response = new Promise((resolve) => {
    opened = resolve;
  });
  const server = await serve((_request, _raw, reply) => opened(reply));
  const { client, request } = world.client({ baseUrl: server.url, ...options });
  const outcome = client.call(request({ stream: true }));
  try {
    await use(client, await response, outcome);
  } finally {
    server.close();
  }
}

test('a stream that stalls halfway times out, and holds no bytes afterwards', () =>
  withOpenReply({ timeoutMs: 500 }, async (client, response, outcome) => {
    response.write(streams([delta({ content: 'Hal' })]).body);
    expect((await outcome).failure.code).toBe('timed_out');
    expect(client.replyBytes).toBe(0);
  }));

test('a stream in flight holds its text, and not its events', () =>
  withOpenReply({}, async (client, response, outcome) => {
    const { body } = streams(Array.from({ length: 16_000 }, () => delta({ content: 'word' })));
    response.write(body);
    while (client.replyBytes < 64_000) await sleep(5);
    expect(client.replyBytes).toBeLessThan(body.length / 10);
    response.end(streams(['[DONE]']).body);
    expect((await outcome).answer.completion.choices[0].message.content).toBe('word'.repeat(16_000));
    expect(client.replyBytes).toBe(0);
  }));

test.each([
  ['its cap allows', 5, { max_tokens: 100 }, {}, 4],
  ['any text takes', 17, {}, {}, 16],
  ['the host allows', 3, { logprobs: true }, { maxReplyBytes: 2 * 2 ** 20 }, 2],
])('a reply larger than %s is refused', async (_, megabytes, properties, options, limit) => {
  const content = 'x'.repeat(megabytes * 2 ** 20);
  for (const reply of [says(content), streams([delta({ content }), '[DONE]'])]) {
    const { failure } = await world.call(reply, properties, options);
    expect(failure).toMatchObject({ code: 'not_a_completion', summary: expect.stringContaining(`over ${limit} MB`) });
  }
});

describe('the key is nowhere', () => {
  const escaped = (reply, form) => ({ body: JSON.stringify(reply.body).replace(KEY, form) });
  test.each([
    ['an answer', says(`Your key is ${KEY}`)],
    ['another field', says('Hi', { debug: { authorization: `Bearer ${KEY}` } })],
    ['an escaped slash', escaped(says(KEY), KEY.replace('/', '\\/'))],
    ['a Unicode escape', escaped(says(KEY), KEY.replace('k', '\\u006b'))],
    ['two events', streams([delta({ content: KEY.slice(0, 9) }), delta({ content: KEY.slice(9) }), '[DONE]'])],
    ['a failed reply', says(KEY, { choice: { finish_reason: 'length' } })],
    ['a page', { body: `<p>${KEY}</p>` }],
    ['an error that we cut', { status: 400, body: `<${'p'.repeat(3990)}>${KEY}` }],
    ['an error that the server cut', fails(400, { message: `Bad key ${KEY.slice(0, 20)}... (truncated)` })],
    ["an error with the key's end", fails(400, { message: `Bad key ...${KEY.slice(12)}` })],
  ])('when it comes back in %s', async (_, reply) => {
    const shown = JSON.stringify(await world.call(reply));
    expect(shown).toContain('<key>');
    expect(shown).not.toMatch(/sk-mar|456789/);
  });

  test.each(['ollama', 'anything', 'x'])('but the placeholder %s stays in answers', async (key) => {
    expect((await world.call(says(`Say ${key}`), {}, { key })).read.content).toBe(`Say ${key}`);
  });
});
