import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { echo, numbered, promptOf, useBatch } from '../support/batch';
import { fails, says } from '../support/fake-model';

const desk = useBatch();
const batchLine = (id, content, more = {}) =>
  JSON.stringify({
    custom_id: id,
    method: 'POST',
    url: '/v1/chat/completions',
    body: { model: 'gpt-4o-mini', messages: [{ role: 'user', content }], ...more },
  });

test("OpenAI's Batch input gives its Batch output, in input order across chunks", async () => {
  const texts = numbered(12_000);
  desk.model.reply((request) => ({
    body: JSON.stringify(echo(request).body, null, '\t'),
    delayMs: promptOf(request).endsWith('7') ? 20 : 0,
  }));
  desk.write('in.jsonl', texts.map((text) => batchLine(`id ${text}`, text)).join('\n'));
  const { status, stdout } = await desk.command('in.jsonl', '--out', 'out.jsonl').finished;
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /^Rows +12,000 of 12,000 answered\nTokens +144,000 in, 60,000 out\nCost +\$0\.0576\nResults +out\.jsonl\nReport +out\.report\.html\n$/,
  );
  expect(
    desk
      .results('out.jsonl')
      .map((line) => [line.custom_id, line.response.body.choices[0].message.content, line.error]),
  ).toEqual(texts.map((text) => [`id ${text}`, `Re: ${text}`, null]));
  expect(desk.model.requests[0].headers.authorization).toBe('Bearer sk-test');
});

test('a spreadsheet goes in as saved, and comes out with ids, carried columns and typed fields', async () => {
  const schema = { type: 'object', properties: { score: { type: 'number' }, note: { description: '{{ kept }}' } } };
  desk.properties({
    Messages: [{ role: 'user', content: '{{ day }}: {{ text }}' }],
    ResponseFormat: { json_schema: { name: 'a', schema } },
  });
  desk.model.reply(says('{"score":-3,"note":"=cmd()"}'));
  desk.write('in.csv', '\ufeffExport\r\nTicket;Text;Owner\r\n007;"a\\b ""{{ day }}""";Zoë\r\n;;\r\n');
  const flags = ['--id', 'ticket', '--carry', 'owner', '--var', 'day=Monday'];
  await desk.run(...flags);
  expect(desk.asked()).toEqual(['Monday: a\\b "{{ day }}"']);
  expect(desk.model.requests[0].body.response_format.json_schema.schema).toEqual(schema);
  expect(desk.results()).toMatchObject([{ id: '007', owner: 'Zoë', score: -3, note: '=cmd()', status: 'succeeded' }]);
  await desk.run(...flags, '--out', 'out.csv');
  expect(desk.read('out.csv')).toContain(`,-3,"'=cmd()",`);
});

test('a column can set any property, and is checked like one', async () => {
  desk.properties({ MaxTokens: '{{ cap }}' });
  desk.write('in.csv', 'text,cap\na,7\nb,lots');
  expect((await desk.run()).stderr).toMatch(/in\.csv, line 3: max_completion_tokens is "lots"; use a whole number/);
  await desk.run('--tolerate', '1');
  expect(desk.model.requests.map(({ body }) => body.max_tokens)).toEqual([7]);
});

test('each document of a folder is a row, named by its path', async () => {
  mkdirSync(join(desk.folder, 'docs'));
  desk.write('docs/a.md', 'One');
  desk.write('docs/b.txt', 'Two');
  await desk.command('docs', '--properties', 'p.json', '--out', 'out.flat.jsonl').finished;
  expect(desk.results()).toMatchObject([
    { id: 'a.md', content: 'Re: One' },
    { id: 'b.txt', content: 'Re: Two' },
  ]);
});

describe('nothing is sent', () => {
  test.each([
    ['a column is missing', 'body,id\nx,1', [], /no column "text"\. The columns are: "body", "id"/],
    [
      'the last row is bad',
      `text\n${numbered(6000).join('\n')}\n"a"b`,
      [],
      /1 of 6001 rows cannot be used.*\nin\.csv, line 6002/,
    ],
    ['more rows are bad than tolerated', 'text,n\na,1\nb\nc,1,2', ['--tolerate', '50%'], /2 of 3 rows/],
    ['there are no rows', 'text\n', [], /has no rows/],
    ['the results would replace the dataset', 'text\na', ['--out', 'in.csv'], /would write over or into the dataset/],
    ['the JUnit file would replace the dataset', 'text\na', ['--junit', 'in.csv'], /--junit in\.csv would write over/],
    [
      'stray quotes join rows of TSV',
      'n\ttext\n1\t"Hi\n2\tb\n3\t5"\n',
      [],
      /line 2: A quote opens a value whose lines/,
    ],
    ['the results have no known format', 'text\na', ['--out', 'out.xlsx'], /names no result format/],
    ['the results cannot be written', 'text\na', ['--out', 'in.csv/out.csv'], /in\.csv/],
  ])('when %s', async (_, content, flags, message) => {
    desk.write('in.csv', content);
    expect(await desk.run(...flags)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(desk.asked()).toEqual([]);
    expect(desk.read('in.csv')).toBe(content);
  });

  test('when plain rows come without properties', async () => {
    desk.rows(['a']);
    expect((await desk.command('in.csv', '--out', 'out.jsonl').finished).stderr).toMatch(
      /For other rows, pass --properties/,
    );
  });
});

test('one tolerance covers unreadable and failed rows, which keep their places and are also listed apart', async () => {
  desk.write('in.csv', 'text,n\na,1\nshort\nbad,1\nd,1');
  desk.model.reply((request) =>
    promptOf(request) === 'bad' ? says(null, { message: { refusal: 'No' } }) : echo(request),
  );
  expect(await desk.run('--tolerate', '1')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('2 of 4 rows failed'),
  });
  const { status, json } = await desk.run('--tolerate', '50%');
  expect([status, json.succeeded, json.failed, json.files.failed]).toEqual([0, 2, 2, 'out.failed.flat.jsonl']);
  expect(desk.results().map((row) => [row.id, row.status, row.error_code])).toEqual([
    ['1', 'succeeded', null],
    ['2', 'failed', 'unreadable'],
    ['3', 'failed', 'refused'],
    ['4', 'succeeded', null],
  ]);
  expect(desk.results('out.failed.flat.jsonl').map((row) => row.id)).toEqual(['2', '3']);

  desk.rows(['a']);
  await desk.run();
  expect(desk.read('out.failed.flat.jsonl')).toBeUndefined();
});

describe('expectations', () => {
  const expectation = ['--expect', 'urgent={{ expected }}'];
  beforeEach(() => {
    desk.write('in.csv', 'text,expected\nyes,TRUE\nno,false\nyes <again>,false\nbroken,true');
    desk.model.reply((request) =>
      promptOf(request) === 'broken'
        ? fails(400)
        : says(`{"urgent":${promptOf(request) !== 'no'},"reason":"a <b> \\u0000"}`),
    );
  });

  test('take their value from a column, and a row with no answer does not pass', async () => {
    const { status, stderr, json } = await desk.run(...expectation, '--tolerate', '1', '--pass-rate', '75%');
    expect([status, json.status]).toEqual([1, 'rejected']);
    expect(stderr).toMatch(
      /The model said no: 2 of 4 rows passed, and 3 must\. Row 3: expected urgent to be "false", got true\. Its reason: a <b>/,
    );
    expect((await desk.run(...expectation, '--tolerate', '1', '--pass-rate', '50%')).status).toBe(0);
  });

  test('are written as JUnit XML, with a no told apart from no answer', async () => {
    await desk.run(...expectation, '--junit', 'junit.xml');
    const xml = desk.read('junit.xml');
    expect(xml).toContain('tests="4" failures="1" errors="1"');
    expect(xml).toMatch(/name="3"><failure message="expected urgent to be &quot;false&quot;.*a &lt;b&gt; \ufffd"\/>/);
    expect(xml).toMatch(/name="4"><error message="HTTP 400/);
  });
});

test('a row with no id of its own is named by its place, which no other row can have', async () => {
  desk.write('in.csv', 'id,text\n2,a\n7,b,extra\n,c');
  await desk.run('--id', 'id', '--tolerate', '1');
  expect(desk.results().map((row) => row.id)).toEqual(['2', 'in.csv:3', 'in.csv:4']);
});

test("confidence is the joint probability of the answer's tokens, and gives way to the user's column", async () => {
  desk.properties({ Logprobs: true });
  desk.write('in.csv', 'text,confidence\nsure,high\nsilent,low');
  desk.model.reply((request) => {
    const reply = echo(request);
    const content = [0.5, 0.8].map((chance) => ({ token: 'a', logprob: Math.log(chance), top_logprobs: [] }));
    if (promptOf(request) === 'sure') reply.body.choices[0].logprobs = { content };
    return reply;
  });
  await desk.run();
  expect(desk.results().map((row) => row.confidence)).toEqual([expect.closeTo(0.4), null]);
  await desk.run('--carry', 'confidence');
  expect(desk.results()[0]).toMatchObject({ confidence: 'high', result_confidence: expect.closeTo(0.4) });
});
