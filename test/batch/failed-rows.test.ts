import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { echo, promptOf, useBatch } from '../support/batch';
import { says } from '../support/fake-model';
import { rowsIn } from '../support/results';

const desk = useBatch();
const EXTENSIONS = ['jsonl', 'flat.jsonl', 'csv', 'csv.gz', 'flat.jsonl.gz', 'parquet'];
const refusal = () => says(null, { message: { refusal: 'No' } });
const asking = (content) => desk.properties({ Messages: [{ role: 'user', content }] });
const writeRows = (rows) => desk.write('in.jsonl', rows.map((row) => JSON.stringify(row)).join('\n'));
const bodies = () => desk.model.requests.map(({ body }) => JSON.stringify(body)).sort();

/** Fails all rows but those that say "fine", twice over, and then answers them. Returns what each run asked. */
async function failAndRerun(dataset, extension, ...flags) {
  const asked = [];
  for (const [index, input] of [dataset, `0.failed.${extension}`, `1.failed.${extension}`].entries()) {
    desk.model.requests.length = 0;
    desk.model.reply((request) => (index === 2 || promptOf(request).includes('fine') ? echo(request) : refusal()));
    const out = index === 2 ? 'out.flat.jsonl' : `${index}.${extension}`;
    const { status } = await desk.command(input, '--out', out, '--retry-failed', ...flags).finished;
    expect(status).toBe(index === 2 ? 0 : 1);
    asked.push(bodies().filter((body) => !body.includes('fine')));
  }
  expect(asked[1]).toEqual(asked[0]);
  expect(asked[2]).toEqual(asked[0]);
}

describe.each(EXTENSIONS)('the failed rows in .%s', (extension) => {
  test('ask the same again under their ids, whatever their columns are named and hold', async () => {
    asking('{{ text }}|{{ content }}|{{ Status }}|{{ id }}|{{ who.plan }}|{{ note | json }}|{{ ["@at"] }}');
    const texts = ['fine', '=1+1', "'=2", ' a,"b"\r\nc\r', '', '\ufeff\0é\ud800'];
    writeRows(
      texts.map((text, row) => ({
        ...{ id: `-t${row}`, text, content: 'mine', Status: 'open', who: { plan: row }, '@at': 'noon', owner: '@zoe' },
        note: [0, 7, null, '', true, '7'][row],
      })),
    );
    await failAndRerun('in.jsonl', extension, '--properties', 'p.json', '--carry', 'owner');
    expect(desk.results().map(({ id, owner }) => id + owner)).toEqual([1, 2, 3, 4, 5].map((row) => `-t${row}@zoe`));

    const [first] = await rowsIn(join(desk.folder, `0.failed.${extension}`));
    const [, result] = await rowsIn(join(desk.folder, `0.${extension}`));
    expect(first).toMatchObject({ ...result, status: 'failed', '@at': 'noon' });
  });

  test("run again as lines of OpenAI's Batch input", async () => {
    const body = (content) => ({ model: 'gpt-4o-mini', temperature: 0.5, messages: [{ role: 'user', content }] });
    writeRows(['fine', 'b', 'c'].map((text) => ({ custom_id: `=${text}`, body: body(text) })));
    await failAndRerun('in.jsonl', extension);
    expect(desk.results().map((row) => row.id)).toEqual(['=b', '=c']);
  });
});

test.each([[['--no-id']], [['--id', 'n']], [[]]])(
  'rows keep their numbers and carried columns with %j',
  async (flags) => {
    desk.write('in.csv', 'n,text,status\n1,fine,a\n2,b,open');
    await failAndRerun('in.csv', 'csv', '--properties', 'p.json', '--carry', '*', ...flags);
    expect(desk.results()).toMatchObject([{ id: '2', n: '2', text: 'b', input_status: 'open' }]);
    expect(Object.keys(desk.results()[0]).join()).toMatch(/^id,status,error,error_code,n,text,input_status,content,/);
  },
);

test('a value that is corrected in the file is used, and a row that was unreadable is never sent empty', async () => {
  desk.write('in.csv', 'text,n\nbad,1\nshort');
  desk.model.reply(refusal, echo);
  await desk.run('--tolerate', '2', '--out', 'out.csv');
  desk.write('again.csv', desk.read('out.failed.csv').replace(',bad,', ',good,'));
  await desk.command('again.csv', '--properties', 'p.json', '--tolerate', '2', '--out', 'out.flat.jsonl').finished;
  expect(desk.asked()).toEqual(['bad', 'good']);
  expect(desk.results()[1]).toMatchObject({ id: '2', error: expect.stringMatching(/Run the original dataset again/) });
});

test('a row that attached bytes is never sent without them', async () => {
  asking('Look{% if photo %}{{ photo | attach }}{% endif %}');
  const columnData = [{ name: 'photo', data: [Buffer.from('%PDF-1.4\n')], type: 'BYTE_ARRAY' }];
  desk.write('in.parquet', Buffer.from(parquetWriteBuffer({ columnData })));
  desk.model.reply(refusal);
  await desk.command('in.parquet', '--properties', 'p.json', '--out', 'out.csv').finished;
  const { stderr } = await desk.command('out.failed.csv', '--properties', 'p.json', '--out', 'b.csv').finished;
  expect(stderr).toMatch(/Run the original dataset again/);
  expect(desk.model.requests).toHaveLength(1);
});

describe('a file of failed rows', () => {
  async function failWith(...flags) {
    desk.model.reply(refusal);
    await desk.command(...flags, '--properties', 'p.json', '--out', '0.csv').finished;
    desk.model.requests.length = 0;
    desk.model.reply(echo);
  }
  const rerun = (...flags) =>
    desk.command('0.failed.csv', '--properties', 'p.json', '--out', 'out.flat.jsonl', ...flags).finished;

  test('never passes a result column for an input that its run did not read', async () => {
    asking('{{ body }}');
    desk.write('in.csv', 'body,model\nnoise,Corolla');
    await failWith('in.csv');
    asking('{{ body }} {{ model }}');
    expect((await rerun()).stderr).toContain('has only the input columns');
    expect(desk.model.requests).toEqual([]);
  });

  test('takes a correction in a column whose letter case differs from the prompt', async () => {
    asking('{{ body }}');
    desk.write('in.csv', 'Body\nwrong');
    await failWith('in.csv', '--carry', '*');
    desk.write('0.failed.csv', readFileSync(join(desk.folder, '0.failed.csv'), 'utf8').replace('wrong', 'fixed'));
    await rerun('--carry', '*');
    expect(desk.model.requests.map(promptOf)).toEqual(['fixed']);
  });

  test("attaches the original dataset's files, and not those beside it", async () => {
    const png = (text) => Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), Buffer.from(text)]);
    asking('{{ path | attach }}');
    mkdirSync(join(desk.folder, 'data'));
    desk.write('data/in.csv', 'path\na.png');
    desk.write('data/a.png', png('right'));
    desk.write('a.png', png('wrong'));
    await failWith('data/in.csv');
    expect((await rerun()).stderr).toContain('--attachment-root');
    await rerun('--attachment-root', 'data');
    expect(bodies()).toEqual([expect.stringContaining(png('right').toString('base64'))]);
  });
});

test('a long integer among fractions keeps its digits in Parquet', async () => {
  asking('{{ v }}');
  desk.model.reply(echo);
  desk.write('in.jsonl', '{"v":1}\n{"v":1234567890123456789}\n{"v":0.5}');
  await desk.command('in.jsonl', '--properties', 'p.json', '--carry', 'v', '--out', 'k.parquet').finished;
  expect((await rowsIn(join(desk.folder, 'k.parquet'))).map(({ v }) => v)).toEqual(['1', '1234567890123456789', '0.5']);
});
