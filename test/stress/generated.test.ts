import { Readable } from 'node:stream';
import { CfnParameter } from 'aws-cdk-lib';
import { ChatCompletion, ModelEndpoint } from 'cdk-chat-completions';
import { runBatch } from 'cdk-chat-completions/engine';
import fc from 'fast-check';
import { readResource } from '../../core/contracts/resource';
import { fillSlots } from '../../core/contracts/slots';
import { UserError } from '../../core/errors';
import { ChatAssembler } from '../../core/providers/protocols/chat-stream';
import { ReplyReader } from '../../core/providers/protocols/reply-reader';
import { readAnswer } from '../../core/providers/replies/answer';
import { checkProperties } from '../../core/request/check';
import { requestSchema } from '../../core/request/schema';
import { ledgerKeys } from '../../core/storage/ledger-key';
import { promptOf } from '../support/batch';
import { evaluate } from '../support/cloud/template';
import { delta, fails, says, startFakeModel, streams } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';
import { asking, newStack } from '../support/world';

fc.configureGlobal({ seed: 20_270_102 });

const HAZARDS = [
  '${',
  '${!',
  '${1}',
  '{{resolve:',
  '${Token[x]}',
  '#{Token[x]}',
  '}',
  '$',
  '{',
  '"',
  '\\',
  '\n',
  '\\u0041',
  '$&',
];
const awkwardText = fc
  .array(fc.oneof(fc.constantFrom(...HAZARDS), fc.string({ unit: 'binary', maxLength: 3 })))
  .map((parts) => parts.join(''));
const viaJson = (value) => JSON.parse(JSON.stringify(value));

describe('the properties schema', () => {
  const spelling = fc.func(
    fc.constantFrom(
      (key) => key,
      (key) => key.toUpperCase(),
      (key) => key.replaceAll('_', ''),
      (key) => key.replaceAll('_', '-'),
    ),
  );
  const request = fc.record(
    {
      model: fc.constant('m'),
      messages: fc.array(fc.record({ role: fc.constantFrom('system', 'user', 'assistant'), content: awkwardText }), {
        minLength: 1,
      }),
      top_p: fc.double({ min: 0, max: 1, noNaN: true }),
      max_completion_tokens: fc.integer({ min: 1 }),
      logprobs: fc.boolean(),
    },
    { requiredKeys: ['model', 'messages'] },
  );
  const keyOf = ledgerKeys({ protocol: 'chat', baseUrl: 'https://llm.example.com' });

  test('gives the same request and key for any spelling, order and form as text', () => {
    fc.assert(
      fc.property(request, spelling, fc.boolean(), (wire, spell, asText) => {
        const form = (value) => (asText && typeof value !== 'string' ? JSON.stringify(value) : value);
        const typed = Object.fromEntries(
          Object.entries(wire)
            .reverse()
            .map(([key, value]) => [spell(key)(key), form(value)]),
        );
        const checked = checkProperties(typed).request;
        expect(checked).toEqual(wire);
        expect(keyOf(checked)).toBe(keyOf(viaJson(wire)));
      }),
    );
  });

  test('takes any JSON in any property, or refuses it with a message for users', () => {
    const keys = fc.constantFrom(
      'type',
      'function',
      'name',
      'role',
      'content',
      'json_schema',
      'schema',
      'parameters',
      '__proto__',
      'constructor',
    );
    const { junk } = fc.letrec((tie) => ({
      junk: fc.oneof(
        { maxDepth: 4 },
        fc.jsonValue({ maxDepth: 0 }),
        fc.constantFrom('function', 'user', 'json_schema'),
        fc.array(tie('junk'), { maxLength: 2 }),
        fc.dictionary(keys, tie('junk'), { maxKeys: 3 }),
      ),
    }));
    fc.assert(
      fc.property(fc.constantFrom(...Object.keys(requestSchema.shape)), junk, (name, value) => {
        let outcome;
        try {
          outcome = requestSchema.safeParse(
            checkProperties({ model: 'm', messages: [{ role: 'user', content: 'Hi' }], [name]: value }).request,
          ).success;
        } catch (error) {
          outcome =
            error instanceof UserError && !/undefined|\[object|Invalid input/.test(error.message) ? true : error;
        }
        expect(outcome).toBe(true);
      }),
      { numRuns: 3000 },
    );
  });
});

test('any text and JSON come through the template unchanged, around any deploy-time value', () => {
  const stack = newStack();
  const { valueAsString } = new CfnParameter(stack, 'Value');
  const endpoint = ModelEndpoint.openAiCompatible({ baseUrl: 'https://llm.example.com' });
  let count = 0;
  fc.assert(
    fc.property(awkwardText, awkwardText, awkwardText, fc.jsonValue().map(viaJson), (before, value, after, json) => {
      const extra_body = { [`x${before}`]: [json] };
      const { node } = new ChatCompletion(stack, `Ask${count++}`, {
        endpoint,
        properties: asking(before + valueAsString + after, { extra_body }),
      });
      const [{ Properties }] = Object.values<any>(
        stack.resolve((node.defaultChild as any).node.defaultChild._toCloudFormation()).Resources,
      );
      expect(JSON.stringify(Properties)).toMatch(/^[ -~]*$/);
      const { spec, values } = readResource<any>(
        evaluate(Properties, { ref: () => value, attribute: () => '', conditions: {} }),
        {},
      );
      expect(fillSlots(spec, values).properties).toEqual(asking(before + value + after, { extra_body }));
    }),
  );
});

test('a stream gives its whole answer however it is split, and no part of it where it is cut', () => {
  const pieces = fc.array(awkwardText, { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(
      fc.array(pieces, { minLength: 1, maxLength: 3 }),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.double({ min: 0, max: 1, noNaN: true }),
      (choices, lineEnd, cutAt) => {
        const turns = choices.flatMap((parts, index) =>
          parts.map((content, turn) => ({ turn, event: delta({ content }, { index }) })),
        );
        const events = turns.sort((a, b) => a.turn - b.turn).map(({ event }) => event);
        const ends = choices.map((_, index) => delta({}, { index, finish_reason: 'stop' }));
        const { body } = streams([...events, ...ends, '[DONE]'], lineEnd);
        const contentsOf = (text) => {
          const reader = new ReplyReader({ newAssembler: () => new ChatAssembler() }, Number.POSITIVE_INFINITY);
          for (const byte of Buffer.from(text)) reader.write(Buffer.of(byte));
          const json = reader.end();
          return json.startsWith('{') ? readAnswer(JSON.parse(json)).choices.map(({ content }) => content) : undefined;
        };
        const whole = choices.map((parts) => parts.join(''));
        expect(contentsOf(body)).toEqual(whole);
        expect([undefined, whole]).toContainEqual(contentsOf(body.slice(0, cutAt * body.length)));
      },
    ),
  );
});

describe('runs on one state', () => {
  let model: Awaited<ReturnType<typeof startFakeModel>>;
  beforeAll(async () => {
    model = await startFakeModel();
  });
  afterAll(() => model.close());

  async function run(state, texts, budget = {}) {
    const properties = asking('{{ text }}', { MaxTokens: 50 });
    const rows = texts.map((text) => ({ text }));
    const { results } = await runBatch({ endpoint: { baseUrl: model.baseUrl }, properties, rows, state, budget });
    return Readable.from(results).toArray();
  }

  test('buy each occurrence of a row once, and give it the same answer ever after', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.array(fc.constantFrom(...'abcd'), { minLength: 1 }), { minLength: 2, maxLength: 4 }),
        async (datasets) => {
          const state = scratchFolder();
          const answers = new Map();
          model.reset();
          for (const texts of datasets) {
            for (const [row, { content }] of (await run(state, texts)).entries()) {
              const occurrence = `${texts[row]}${texts.slice(0, row).filter((text) => text === texts[row]).length}`;
              expect(content).toMatch(new RegExp(`to: ${texts[row]}$`));
              expect(content).toBe(answers.get(occurrence) ?? content);
              answers.set(occurrence, content);
            }
          }
          expect([model.requests.length, new Set(answers.values()).size]).toEqual([answers.size, answers.size]);
        },
      ),
      { numRuns: 15 },
    ));

  test('stay within a budget over resumes, for any tokenizer and any mix of faults', () =>
    fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 100, max: 3000 }),
        fc.array(fc.constantFrom('answer', 'answer', 'error', 'reset', 'silent'), { minLength: 1 }),
        awkwardText,
        async (tokens, fates, text) => {
          const state = scratchFolder();
          const tried = new Set();
          let billed = 0;
          model.reply((request) => {
            const fate = tried.has(promptOf(request))
              ? 'answer'
              : fates[tried.add(promptOf(request)).size % fates.length];
            if (fate === 'error') return fails(500);
            const usage = { prompt_tokens: Buffer.byteLength(promptOf(request)) + 30, completion_tokens: 50 };
            billed += usage.prompt_tokens + usage.completion_tokens;
            return fate === 'reset' ? { reset: true } : says('Hi', { usage: fate === 'silent' ? undefined : usage });
          });
          const texts = Array.from({ length: 50 }, (_, row) => `${row} ${text}`);
          for (let resume = 0; resume < 2; resume++) expect(await run(state, texts, { tokens })).toHaveLength(50);
          expect(billed).toBeLessThanOrEqual(tokens);
        },
      ),
      { numRuns: 15 },
    ));
});
