import { promptOf, useBatch } from '../support/batch';
import { says } from '../support/fake-model';
import { succeed } from './support/processes';
import { PYTHON } from './support/tools';

const desk = useBatch();
const python = (command, ...args) =>
  succeed(PYTHON, ['test/independent/support/join-results.py', command, desk.folder, ...args]);

async function runAndJoin(out) {
  const properties = {
    text: { type: 'string' },
    score: { type: 'integer' },
    tags: { type: 'array', items: { type: 'string' } },
    detail: { type: 'object' },
  };
  desk.properties({ ResponseFormat: { json_schema: { name: 'a', schema: { type: 'object', properties } } } });
  desk.model.reply((request) => {
    const text = promptOf(request);
    const score = Number.parseInt(text, 10);
    return says(JSON.stringify({ text, score, tags: ['a', 'b'].slice(0, score % 3), detail: { score } }));
  });
  await python('write');
  const run = await desk.command('in.parquet', '--properties', 'p.json', '--carry', '*', '--out', out).finished;
  expect(run.status).toBe(0);
  return JSON.parse(await python('join', out));
}

test.each(['jsonl', 'flat.jsonl', 'csv'].flatMap((extension) => [extension, `${extension}.gz`]))(
  'DuckDB and pyarrow join .%s results to their input',
  async (extension) => expect(await runAndJoin(`out.${extension}`)).toEqual({ pyarrow: 300, duckdb: 300 }),
);

test('DuckDB and pyarrow join Parquet results to their input, with its types and values', async () => {
  expect(await runAndJoin('out.parquet')).toMatchObject({
    ...{ pyarrow: 300, duckdb: 300, unchanged: 300 },
    types: {
      ...{ id: 'string', input_id: 'int64', price: 'decimal128(38, 2)', weight: 'double', paid: 'bool' },
      ...{ day: 'date32[day]', seen: 'timestamp[us, tz=UTC]', local: 'timestamp[us]', closed: 'timestamp[us, tz=UTC]' },
      ...{ score: 'int64', tags: 'list<element: string>', error: 'string', calls: 'int64', usd: 'double' },
    },
    first: [
      { score: 0, tags: [], detail: '{"score":0}' },
      { score: 1, tags: ['a'], detail: '{"score":1}' },
    ],
  });
});
