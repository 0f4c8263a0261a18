import { jsonLines, promptOf, useBatch } from '../support/batch';

const desk = useBatch();
const TICKETS =
  'id,Team,urgency,body\nt1,billing,3,refund\nt2,ops,1,slow\nt3,billing,10,twice\nt4,ops,4,down\nt5,,5,odd';
const SUM_UP = '{{ team }}:{% for row in rows %} {{ row.body }}{% endfor %}';

function run(file, prompt, ...flags) {
  const args = ['--prompt', prompt, '--model', 'gpt-4o-mini', '--out', 'out.flat.jsonl', '--json'];
  return desk.command(file, ...args, ...flags).finished;
}
const byId = () => Object.fromEntries(desk.results().map((row) => [row.id, row.content ?? row.error]));
const writeJson = (rows) => desk.write('in.jsonl', rows.map((row) => JSON.stringify(row)).join('\n'));
beforeEach(() => desk.write('in.csv', TICKETS));

describe('where', () => {
  test('keeps the rows that meet it, compares cells as numbers, and counts the others', async () => {
    const flags = ['--where', 'urgency >= least and team != "ops"', '--var', 'least=3'];
    const { json } = await run('in.csv', '{{ body }}', ...flags);
    expect(byId()).toEqual({ t1: 'Re: refund', t3: 'Re: twice', t5: 'Re: odd' });
    expect(json).toMatchObject({ rows: 3, leftOut: { filtered: 2, unanswered: 0 } });
  });

  test('leaves rows their numbers in the whole dataset, and --first counts those that remain', async () => {
    await run('in.csv', '{{ body }}', '--where', 'team == "ops"', '--no-id', '--first', '1');
    expect(byId()).toEqual({ 2: 'Re: slow' });
  });

  test('succeeds when no row meets it', async () => {
    const { status, json } = await run('in.csv', '{{ body }}', '--where', 'urgency > 99');
    expect([status, json.rows, json.leftOut.filtered]).toEqual([0, 0, 5]);
  });

  test.each([
    ['urgency = 3', 'cannot be read from "= 3"'],
    ['urgency >=', 'lacks a value'],
    ['{{ urgency }} > 3', 'no braces'],
    ['team == billing', 'no column "billing"'],
  ])('refuses %s', async (condition, message) => {
    const { status, stderr } = await run('in.csv', '{{ body }}', '--where', condition);
    expect([status, stderr, desk.asked()]).toEqual([2, expect.stringContaining(message), []]);
  });

  test('takes a field that a JSON row lacks for null, and refuses one that all lack', async () => {
    writeJson([{ body: 'a', open: true }, { body: 'b' }]);
    await run('in.jsonl', '{{ body }}', '--where', 'open');
    expect(desk.asked()).toEqual(['a']);
    expect((await run('in.jsonl', '{{ body }}', '--where', 'opne')).stderr).toContain('No row has the field "opne"');
  });
});

describe('groupBy', () => {
  test('makes a row of each group, with its key carried and its members in input order', async () => {
    await run('in.csv', SUM_UP, '--group-by', 'team', '--where', 'urgency >= 3');
    expect(desk.results()).toMatchObject([
      { id: 'billing', team: 'billing', content: 'Re: billing: refund twice' },
      { id: 'ops', team: 'ops', content: 'Re: ops: down' },
      { id: '(blank)', team: '', content: 'Re: : odd' },
    ]);
  });

  test('buys only the groups that changed', async () => {
    await run('in.csv', SUM_UP, '--group-by', 'team');
    desk.write('in.csv', `${TICKETS.replace('t1,billing,3', 't1,billing,2')}\nt6,ops,1,new`);
    await run('in.csv', SUM_UP, '--group-by', 'team');
    expect(desk.asked().slice(3)).toEqual(['ops: slow down new']);
  });

  test('keeps keys apart that would join to the same text, and gives a whole member to json', async () => {
    writeJson([
      { a: 'x/y', b: 'z', n: 1 },
      { a: 'x', b: 'y/z', n: 2 },
      { a: 'x', b: 'y/z', more: [true] },
    ]);
    await run('in.jsonl', '{{ rows | last | json }}', '--group-by', 'a,b');
    expect(byId()).toEqual({
      'x%2Fy/z': 'Re: {"a":"x/y","b":"z","n":1}',
      'x/y%2Fz': 'Re: {"a":"x","b":"y/z","more":[true]}',
    });
  });

  test('names a group that is too large, counting only the columns that are read', async () => {
    const big = { team: 'big', body: 'b', log: 'x'.repeat(4e6) };
    writeJson([{ team: 'small', body: 'a', log: '' }, big, big, big]);
    const { status, stderr } = await run('in.jsonl', '{{ rows | map: "log" | join }}', '--group-by', 'team');
    expect([status, stderr]).toEqual([2, expect.stringContaining('line 2: The group "big", which starts here')]);
    expect((await run('in.jsonl', SUM_UP, '--group-by', 'team')).json.succeeded).toBe(2);
  });

  test.each([
    ['{{ body }}', 'team', 'A group has only "team", "rows", and no "body"'],
    ['{{ rows | size }}', 'taem', 'no column "taem"'],
    ['{{ rows | map: "bdy" }}', 'team', 'No row has the field "bdy"'],
  ])('refuses %s by %s', async (prompt, columns, message) => {
    const { status, stderr } = await run('in.csv', prompt, '--group-by', columns);
    expect([status, stderr, desk.asked()]).toEqual([2, expect.stringContaining(message), []]);
  });

  test('a failed group runs again from the file of failed rows', async () => {
    desk.model.reply({ status: 400, body: {} });
    await run('in.csv', SUM_UP, '--group-by', 'team', '--where', 'team == "ops"');
    desk.write('again.jsonl', desk.read('out.failed.flat.jsonl'));
    desk.model.reset();
    await run('again.jsonl', SUM_UP);
    expect([desk.model.requests.map(promptOf), jsonLines(desk.read('out.flat.jsonl'))[0].id]).toEqual([
      ['ops: slow down'],
      'ops',
    ]);
  });
});
