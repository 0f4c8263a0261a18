import { batchPriceOf } from '../../core/providers/prices/lookup';

const rates = (server, model, price?) => {
  const endpoint = { protocol: 'chat' as const, server, baseUrl: 'https://llm.example.com/v1' };
  const found = batchPriceOf({ endpoint, price }, { model, messages: [] });
  return found && [found.input, found.output];
};

test.each([
  ['openai', 'gpt-4o-mini', [0.075, 0.3]],
  ['azure', 'gpt-4o-mini', [0.075, 0.3]],
  ['bedrock', 'amazon.nova-lite-v1:0', [0.03, 0.12]],
])("%s's Batch API costs half of the list price", (server, model, expected) => {
  expect(rates(server, model)).toEqual(expected);
});

test("a user's price is the live one, so it is halved", () => {
  expect(rates('azure', 'my-deployment', { input: 2, output: 8 })).toEqual([1, 4]);
});

test('there is no batch price without a Batch API, or without a live price', () => {
  expect(rates('mistral', 'mistral-small-latest')).toBeUndefined();
  expect(rates('azure', 'my-deployment')).toBeUndefined();
});
