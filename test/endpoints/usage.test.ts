import { checkBudget, priceOf } from '../../core/providers/prices/lookup';
import { costOf } from '../../core/providers/prices/rates';
import { priceKey } from '../../core/providers/prices/worst-case';
import { delta, says, streams } from '../support/fake-model';
import { useClient } from './client';

const world = useClient();
const TOKENS = { prompt_tokens: 1000, completion_tokens: 1000 };
const words = (count) => 'word '.repeat(count);
const asking = (content) => ({ messages: [{ role: 'user', content }] });

test.each([
  [{ cost: 0.04, is_byok: false, cost_details: { upstream_inference_cost: 0.04 } }, 0.04],
  [{ cost: 0.002, is_byok: true, cost_details: { upstream_inference_cost: 0.04 } }, 0.042],
  [{ cost: { total_cost: 0.005 } }, 0.005],
  [{ cost_in_usd_ticks: 6e7 }, 0.006],
  [{ cost: 0.0001, is_byok: true }, 0.003],
  [{ cost: 0 }, 0.003],
  [{ cost: -1 }, 0.003],
])('usage with %j costs $%d, where the list price is $0.003', async (reported, usd) => {
  const { usage } = await world.call(says('Hi', { usage: { ...TOKENS, ...reported } }));
  expect(costOf({ input: 1, output: 2 }, usage)).toBeCloseTo(usd, 9);
});

test("Groq's usage is read", async () => {
  const { usage } = await world.call(streams([{ ...delta({ content: 'Hi' }), x_groq: { usage: TOKENS } }, '[DONE]']));
  expect(usage.outputTokens).toBe(1000);
});

test('cached tokens that exceed the prompt are added to it', async () => {
  const usage = {
    prompt_tokens: 7,
    completion_tokens: 1,
    total_tokens: 8,
    prompt_tokens_details: { cached_tokens: 163 },
  };
  expect((await world.call(says('Hi', { usage }))).usage).toMatchObject({ inputTokens: 170, outputTokens: 1 });
});

test.each([
  [true, 1, 500, 12, 0],
  [true, 1, 500, 12, 5],
  [true, 1, 1, 12, -5],
  [true, 1, 1, 12, 'many'],
  [true, 500, 1, 1, 1],
  [undefined, 500, 500, 500, 500],
])(
  'implausible is %s for %d words in and %d out, at %s and %s tokens',
  async (expected, asked, said, input, output) => {
    const reply = says(words(said), { usage: { prompt_tokens: input, completion_tokens: output } });
    const { isUsageImplausible, failure } = await world.call(reply, asking(words(asked)));
    expect([isUsageImplausible, failure]).toEqual([expected, undefined]);
  },
);

test.each([
  ['ollama', words(5000), 4096, 'too_large'],
  ['ollama', words(5000), 30, 'too_large'],
  ['ollama', '請問今天天氣如何'.repeat(2000), 2050, 'too_large'],
  ['ollama', words(5000), 5010, undefined],
  ['ollama', `a${' '.repeat(50_000)}b`, 500, undefined],
  ['openai', words(5000), 4096, undefined],
])('a prompt that %s read in part fails (case %#)', async (server, prompt, tokens, code) => {
  const reply = says('Hi', { usage: { prompt_tokens: tokens, completion_tokens: 1 } });
  expect((await world.call(reply, asking(prompt), { server })).failure?.code).toBe(code);
});

describe('list prices', () => {
  const price = (server, request) => priceOf({ endpoint: { protocol: 'chat', server, baseUrl: '' } }, request);
  const cached = (model, ttl): any => ({ model, ...asking([{ type: 'text', text: 'Hi', cache_control: { ttl } }]) });

  test.each([
    ['bedrock', 'amazon.nova-pro-v1:0'],
    ['azure', 'gpt-5'],
    ['gemini', 'gemini-2.5-flash'],
  ])("have none for %s's priority tier, so a dollar budget asks for one", (server, model) => {
    const request = { model, messages: [], max_completion_tokens: 9, service_tier: 'priority' };
    expect(price(server, { ...request, service_tier: 'default' })).toBeDefined();
    expect(() => checkBudget({ usd: 1 }, request, undefined, () => price(server, request))).toThrow(
      /in the priority tier; add price/,
    );
  });

  test("have OpenAI's priority tier", () => {
    expect(price('openai', { model: 'gpt-5', messages: [], service_tier: 'priority' })?.output).toBe(20);
  });

  test('have the rate for one-hour cache writes, or nothing', () => {
    const claude = 'us.anthropic.claude-sonnet-4-5-20250929-v1:0';
    expect(['5m', '1h'].map((ttl) => price('bedrock', cached(claude, ttl))?.cacheWrite)).toEqual([4.125, 6.6]);
    expect(price('bedrock', cached('amazon.nova-pro-v1:0', '1h'))).toBeUndefined();
    expect(priceKey(cached(claude, '1h'))).not.toBe(priceKey(cached(claude, '5m')));
  });
});
