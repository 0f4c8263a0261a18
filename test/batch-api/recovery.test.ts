import { useBatch } from '../support/batch';
import { fails, says } from '../support/fake-model';
import { startFakeOpenAi } from './fake-openai';

const desk = useBatch();

test('repairs go in another batch, fallbacks go live, and duplicates go nowhere', async () => {
  const provider = await startFakeOpenAi();
  provider.answer = ({ body: { messages } }) => {
    if (messages[0].content === 'too long') return fails(400, { code: 'context_length_exceeded' });
    return says(messages[0].content === 'sloppy' && messages.length === 1 ? 'Prose' : '{"ok":true}');
  };
  provider.intercept = (request, act) => {
    const reply = act();
    return request.path.endsWith('/chat/completions') ? says('{"ok":true}') : reply;
  };
  desk.properties({ ResponseFormat: { json_schema: { name: 'answer', schema: { type: 'object' } } } });
  desk.rows(['fine', 'sloppy', 'too long', 'fine']);
  const endpoint = ['--base-url', `${provider.url}/v1`, '--server', 'openai', '--batch-api', '--budget-usd', '1'];
  const { json } = await desk.run(...endpoint, '--fallback-model', 'gpt-4.1', '--dedupe').finally(provider.close);
  expect(provider.batches.map(({ lines }) => lines.length)).toEqual([3, 1]);
  expect(provider.live.map(({ model }) => model)).toEqual(['gpt-4.1']);
  expect(json).toMatchObject({
    status: 'succeeded',
    repaired: 1,
    shared: 1,
    batchApi: { fallback: 'fallbacks are called live' },
  });
  expect(desk.results().map(({ calls }) => calls)).toEqual([1, 2, 2, 0]);
});
