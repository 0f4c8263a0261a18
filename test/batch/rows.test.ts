import { copyFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { RowIds } from '../../core/engine/prepare/row-ids';
import { sampleOf } from '../../core/engine/prepare/sample';
import { jsonLines, numbered, useBatch } from '../support/batch';

const desk = useBatch();
const asJsonLines = (...rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const ids = () => desk.results().map(({ id }) => id);
const start = (file, prompt, ...flags) =>
  desk.command(file, '--prompt', prompt, '--model', 'gpt-4o-mini', '--out', 'out.flat.jsonl', ...flags);
const ask = (file, prompt, ...flags) => start(file, prompt, ...flags).finished;

describe('reading', () => {
  test.each([
    ['in.csv', Buffer.from('text\ncaf\xe9', 'latin1'), '--encoding windows-1252', 'café'],
    ['in.csv', 'n,text\n1,"a \\"b\\" c"', '--escape backslash', 'a "b" c'],
    ['in.json', '{"data":[{"text":"a"}]}', '--records data', 'a'],
    ['in.txt', 'a\n', '--format lines', 'a'],
  ])('the message for %s %# names the flag that reads it', async (file, content, flag, text) => {
    desk.write(file, content);
    expect((await ask(file, '{{ text }}')).stderr).toContain(flag);
    await ask(file, '{{ text }}', ...flag.split(' '));
    expect(desk.asked()).toEqual([text]);
  });

  test('a JSON row may lack an optional name, and one that all lack is reported', async () => {
    desk.write('in.jsonl', asJsonLines({ text: 'a', note: 'n' }, { text: 'b' }));
    const { stderr } = await ask('in.jsonl', '{{ text }}{{ Note | default: "-" }}{% if ntoe %}!{% endif %}');
    expect(desk.contents()).toEqual(['Re: an', 'Re: b-']);
    expect(stderr).toContain('No row has the field "ntoe"');
    expect(await ask('in.jsonl', '{{ note }}')).toMatchObject({ status: 2 });
    expect((await ask('in.jsonl', '{{ txet | default: "" }}')).stderr).toContain('all would ask the same');
  });

  test("--carry '*' repeats every column under its own name", async () => {
    desk.write('in.jsonl', asJsonLines({ Text: 'a' }, { Text: 'b', late: 1 }));
    await ask('in.jsonl', '{{ text }}', '--carry', '*');
    expect(desk.results()).toMatchObject([
      { Text: 'a', late: null },
      { Text: 'b', late: 1 },
    ]);
    expect(Object.keys(desk.results()[0])).not.toContain('text');

    copyFileSync(join(__dirname, '../datasets/fixtures/groups.parquet'), join(desk.folder, 'in.parquet'));
    await ask('in.parquet', '{{ n }}', '--carry', '*');
    expect(desk.results()[1]).toMatchObject({ N: 2, blob: '/w==' });
  });
});

describe('ids', () => {
  test("an input's own id column names the rows", async () => {
    desk.write('in.csv', 'ID,text\n3,a\n1,b\n,c');
    await desk.run();
    expect(ids()).toEqual(['3', '1', 'in.csv:4']);
  });

  test.each([[[]], [['--id', 'id']]])('a repeated id stops the run and the plan %j', async (flags) => {
    desk.write('in.csv', 'id,text\n3,a\n1,b\n3,c');
    const message = /line 4: The id \\?"3\\?" is repeated.*--no-id/;
    expect(await desk.run(...flags)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect((await desk.run('--plan', ...flags)).stdout).toMatch(message);
    expect(desk.asked()).toEqual([]);
    await desk.run('--no-id');
    expect(ids()).toEqual(['1', '2', '3']);
  });

  test('repeats are found among many, across a pause, and against numbered rows', () => {
    const own = (id) => ({ facts: { id }, idPlace: { file: 'a', line: 1 } });
    const before = new RowIds();
    before.check({ facts: { id: '2' } });
    expect(numbered(200_000).filter((id) => before.check(own(id)))).toEqual([]);
    const after = new RowIds(before.content);
    expect(['row 7', '1', 'row 200000', '3'].map((id) => Boolean(after.check(own(id))))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});

describe('a random sample', () => {
  test('is part of any larger one, keeps the numbers of the whole dataset, and follows its seed', async () => {
    desk.rows(numbered(200, 1));
    await desk.run('--random', '10');
    const first = ids();
    expect(desk.contents()).toEqual(first.map((id) => `Re: row ${id}`));
    expect((await desk.run('--random', '30', '--plan')).json['in.csv']).toMatchObject({ held: 10, toBuy: 20 });
    expect((await desk.run('--random', '30')).json).toMatchObject({ rows: 30, reused: 10 });
    await desk.run('--random', '10', '--seed', '7');
    expect(ids()).not.toEqual(first);
    expect((await desk.run('--random', '999')).json.rows).toBe(200);
    expect(desk.asked()).toHaveLength(200);
  });

  test('is spread over a sorted file', () => {
    for (const seed of [0, 1, 2]) {
      const classes = new Set([...sampleOf(3080, { rows: 100, seed })].map((row) => Math.floor(row / 40)));
      expect(classes.size).toBeGreaterThan(48);
    }
  });

  test("leaves the whole run's budget as it was", async () => {
    desk.rows(numbered(50));
    const budget = ['--budget-tokens', '400'];
    const { succeeded } = (await desk.run(...budget)).json;
    expect((await desk.run('--random', '5', ...budget)).status).toBe(0);
    const asked = desk.asked().length;
    expect((await desk.run(...budget)).json.status).toBe('over_budget');
    expect([succeeded > 0, desk.asked().length]).toEqual([true, asked]);
  });
});

describe('the shell', () => {
  const pipe = (input, ...flags) => {
    const { child, finished } = desk.command('-', '--model', 'gpt-4o-mini', '--out', '-', ...flags);
    child.stdin.on('error', () => {}).end(input);
    return finished;
  };

  test('stdin goes to stdout as flat JSON Lines, with nothing else there and no file left', async () => {
    const translate = () => pipe(asJsonLines({ text: 'a' }), '--format', 'jsonl', '--prompt', 'Translate: {{ text }}');
    const { stdout, stderr } = await translate();
    expect(jsonLines(stdout)).toMatchObject([{ id: '1', content: 'Re: Translate: a' }]);
    expect(stderr).toContain('1 of 1 answered');
    expect(readdirSync(desk.folder).sort()).toEqual(['.chat-completions', 'p.json']);
    await translate();
    expect(desk.asked()).toHaveLength(1);
    expect((await pipe('a', '--prompt', '{{ text }}')).stderr).toContain('add --format');
  });

  test('--var-file gives text or JSON, and --prompt follows the messages of --properties', async () => {
    desk.write('style.txt', '["Be brief"]');
    desk.write('shots.json', '[{"role":"user","content":"Q"},{"role":"assistant","content":"A"}]');
    desk.properties({
      Messages: [{ role: 'system', content: '{{ style | size }} {{ shots | size }}' }, '{{ shots }}'],
    });
    desk.rows(['a']);
    await desk.run('--prompt', '{{ text }}', '--var-file', 'style=style.txt', '--var-file', 'shots=shots.json');
    expect(desk.model.requests[0].body.messages.map(({ content }) => content)).toEqual(['12 2', 'Q', 'A', 'a']);
  });
});

describe('mistakes are found before any spend', () => {
  const schema = { type: 'object', properties: { intent: { type: 'object', properties: { name: {} } } } };
  test.each([
    [{ Messages: [{ role: 'user', content: 'Classify {text}' }] }, [], 'Write {text} as {{ text }}'],
    [{}, ['--var', 'text=x'], 'reads nothing from its rows'],
    [{}, ['--expect', 'intnet={{ text }}'], 'no field intnet; did you mean intent?'],
    [{}, ['--expect', 'intent.nmae=a'], 'no field nmae'],
    [{}, ['--expect-tool', 'page'], 'page is not among the tools'],
    [{}, ['--model', 'a', '--model', 'b'], 'Give --model once'],
    [{}, ['--seed', '1'], 'add --random'],
    [{}, ['--sheet', 'March'], '--sheet March applies to xlsx'],
    [{}, ['--var-file', 'a=out.flat.jsonl'], 'would write over or into the file of a'],
  ])('%j %j', async (properties, flags, message) => {
    desk.rows(['a']);
    desk.write('out.flat.jsonl', '');
    desk.properties({ ResponseFormat: { type: 'json_schema', json_schema: { name: 'a', schema } }, ...properties });
    expect(await desk.run(...flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    expect(desk.asked()).toEqual([]);
  });

  test('plan counts the rows that are too large for the model', async () => {
    desk.rows(['a', 'word '.repeat(227_000), 'word '.repeat(100_000)]);
    expect((await desk.run('--plan')).json['in.csv'].tooLarge).toBe(1);
    expect((await desk.command('in.csv', '--properties', 'p.json', '--plan').finished).stdout).toMatch(
      /too large.*128,000 tokens.*row 2/,
    );
  });
});
