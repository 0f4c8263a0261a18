import { numbered, useBatch } from '../support/batch';
import { cli } from '../support/cli';
import { fails, says } from '../support/fake-model';

const desk = useBatch();
const schema = {
  type: 'object',
  properties: { team: { $ref: '#/$defs/team' }, urgent: { type: 'boolean' }, reason: { type: 'string' } },
  $defs: { team: { enum: ['shop', 'bank'] } },
};
const compare = (...flags) =>
  cli(['compare', 'in.csv', '--properties', 'p.json', ...flags], {
    cwd: desk.folder,
    env: { OPENAI_BASE_URL: desk.model.baseUrl },
  });
const models = (...names) => names.flatMap((name) => ['--model', name]);
const [OLD, NEW, THIRD] = ['gpt-4o-mini', 'gpt-4.1', 'gpt-4.1-mini'];
const EXPECT = ['--expect', 'team={{ label }}'];

/** Of 100 rows, each model gets the first so many wrong. Their reasons always differ. */
function wrongOn(counts, reason = (model) => model) {
  desk.model.reply(({ body: { model, messages } }) => {
    const row = Number(/\d+/.exec(messages[0].content)?.[0]);
    return says(JSON.stringify({ team: row < counts[model] ? 'bank' : 'shop', urgent: true, reason: reason(model) }));
  });
}
beforeEach(() => {
  desk.properties({ ResponseFormat: { json_schema: { name: 'answer', schema } } });
  desk.write('in.csv', ['text,label', ...numbered(100).map((text) => `${text},shop`)].join('\n'));
});

test('scores each variant against the first, on the closed fields, and buys no answer twice', async () => {
  wrongOn({ [OLD]: 10, [NEW]: 0 });
  const { json, status } = await compare(...models(OLD, NEW), ...EXPECT, '--json');
  expect([status, json.judgedFields, json.differingRows]).toEqual([0, ['team', 'urgent'], 10]);
  expect(json.variants).toMatchObject([
    {
      name: OLD,
      passRate: 0.9,
      passRateInterval: [expect.closeTo(0.8238, 4), expect.closeTo(0.951, 4)],
      agreement: 1,
      usdPerThousandRows: expect.closeTo(0.0048, 6),
      latencyMs: { median: expect.any(Number) },
    },
    {
      name: NEW,
      passRate: 1,
      agreement: 0.9,
      fields: { team: 0.9, urgent: 1 },
      difference: { gained: 10, lost: 0, pValue: expect.closeTo(2 / 1024, 6), verdict: 'better' },
    },
  ]);
  const again = await compare(...models(OLD, NEW), '--json', '--min-agreement', '95%');
  expect(again).toMatchObject({ status: 1, stderr: expect.stringContaining('agrees on 90.0%') });
  expect(again.json.variants[1]).toMatchObject({
    usd: expect.closeTo(json.variants[1].usd, 9),
    spentUsd: 0,
    passRate: null,
  });
  await desk.run('--model', NEW);
  expect(desk.asked()).toHaveLength(200);
});

test('calls no winner on noise, also where only the number of variants makes it so', async () => {
  wrongOn({ [OLD]: 6, [NEW]: 0, [THIRD]: 4 });
  const verdicts = async (...names) =>
    (await compare(...models(...names), ...EXPECT, '--json')).json.variants.map(
      ({ difference }) => difference?.verdict,
    );
  expect(await verdicts(OLD, NEW)).toEqual([undefined, 'better']);
  expect(await verdicts(OLD, NEW, THIRD)).toEqual([undefined, 'within chance', 'within chance']);
});

test('takes each properties file with each model, judges named fields, and counts a failure as disagreeing', async () => {
  desk.write('q.json', desk.read('p.json').replace('{{ text }}', 'New {{ text }}'));
  desk.model.reply(({ body }) => (body.messages[0].content === 'New row 3' ? fails(400) : says('{"reason":" same "}')));
  const { json } = await compare(
    '--properties',
    'q.json',
    ...models(OLD, NEW),
    '--field',
    'reason',
    '--first',
    '4',
    '--json',
  );
  expect(json.variants.map(({ name, agreement, failed }) => [name, agreement, failed])).toEqual([
    [`p.json + ${OLD}`, 1, 0],
    [`p.json + ${NEW}`, 1, 0],
    [`q.json + ${OLD}`, 0.75, 1],
    [`q.json + ${NEW}`, 0.75, 1],
  ]);
});

test('with no schema, judges the trimmed text', async () => {
  desk.properties();
  desk.model.reply(({ body }) =>
    says(body.model === OLD ? 'spam' : body.messages[0].content === 'row 0' ? 'not spam' : ' spam\n'),
  );
  expect((await compare(...models(OLD, NEW), '--random', '100')).stdout).toMatch(
    /gpt-4\.1 +100 +0 +99\.0% \(94\.6–99\.9%\)/,
  );
});

test('a field that no answer has is refused, and does not count as agreement', async () => {
  desk.properties();
  const { status, stderr } = await compare(...models(OLD, NEW), '--first', '2', '--field', 'team');
  expect([status, stderr, desk.asked().length]).toEqual([2, expect.stringContaining('has the field team'), 2]);
});

test('a price applies only to the models that have none', async () => {
  wrongOn({});
  const { json } = await compare(...models(OLD, 'unlisted'), '--first', '1', '--price', '1,2', '--json');
  expect(json.variants.map(({ usd }) => usd * 1e6)).toEqual([expect.closeTo(4.8), expect.closeTo(22)]);
});

test('keeps one budget over all variants and over reruns', async () => {
  wrongOn({ [OLD]: 0, [NEW]: 0 });
  for (let run = 0; run < 2; run++) {
    const { status, stderr } = await compare(...models(OLD, NEW), '--budget-tokens', '3000');
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/gpt-4\.1: The budget .* does not cover every variant/),
    ]);
  }
  expect(desk.asked().length * 17).toBeLessThanOrEqual(3000);
  expect((await compare(...models(OLD, NEW), '--budget-tokens', '9000')).status).toBe(0);
  expect(desk.asked()).toHaveLength(200);
});

test.each([
  [models(OLD), /nothing to compare with/],
  [[...models(OLD, NEW), '--field', 'taem'], /taem.*team/],
  [[...models(OLD, 'unlisted'), '--budget-usd', '1'], /^error: unlisted: .*needs a price/],
  [[...models(OLD, NEW), '--out', 'p.json'], /write over/],
])('refuses %j before it pays for anything', async (flags, message) => {
  expect(await compare(...flags)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  expect(desk.asked()).toEqual([]);
});

test('answers stay text on its page and in Markdown', async () => {
  wrongOn({ [OLD]: 1, [NEW]: 0 }, () => '<img src=x> ``` @everyone');
  const { stdout } = await compare(...models(OLD, NEW), '--first', '2', '--markdown', '--out', 'page.html');
  expect(desk.read('page.html')).toMatch(/Row 1<\/h3><p>row 0<.*&lt;img src=x&gt;.*class="differs"/);
  expect(desk.read('page.html')).not.toContain('<img');
  expect(stdout.replace(/^(````+)text\n.*?^\1$/gms, '')).not.toMatch(/img|everyone/);
  expect(stdout).toContain('@everyone');
});
