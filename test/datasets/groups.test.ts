import fc from 'fast-check';
import { groupedRows } from '../../core/datasets/groups';
import { LIMITS } from '../../core/datasets/limits';

const limits = { ...LIMITS };
afterEach(() => Object.assign(LIMITS, limits));

async function grouped(readings, skip = 0) {
  let reading = 0;
  async function* read() {
    const rows = readings[Math.min(reading++, readings.length - 1)];
    yield rows.map((content, number) => ({
      row: { file: 'a', line: number + 1, ...content },
      number,
      id: `r${number}`,
    }));
  }
  const all: any[] = [];
  for await (const rows of groupedRows({ columns: ['key'], into: 'rows', read }, skip)) all.push(...rows);
  return all;
}

test('groups are the same however many readings they take, and wherever a run takes them up again', async () => {
  const key = fc.constantFrom('a', 'é', '😀'.repeat(30), '__proto__', 7);
  const readable = fc.record({ values: fc.record({ key, text: fc.string({ unit: 'binary' }) }) });
  const rows = fc.array(fc.oneof({ arbitrary: readable, weight: 6 }, fc.constant({ error: 'bad' })), { maxLength: 40 });
  const property = fc.asyncProperty(
    rows,
    fc.integer({ min: 1, max: 900 }),
    fc.nat(6),
    async (input: any[], bytes, skip) => {
      Object.assign(LIMITS, { groupPassBytes: bytes });
      const keys = [...new Set(input.flatMap(({ values }) => values?.key ?? []))];
      const idsWith = (has) => input.flatMap((row, number) => (has(row) ? `r${number}` : []));
      const expected = [
        ...idsWith((row) => row.error).map((id) => ({ id, row: { error: 'bad' } })),
        ...keys.map((each) => ({
          id: String(each),
          members: idsWith((row) => row.values?.key === each),
          row: {
            values: {
              key: each,
              rows: input.filter((row) => row.values?.key === each).map((row) => ({ ...row.values })),
            },
          },
        })),
      ];
      expect(await grouped([input], skip)).toMatchObject(expected.slice(skip));
    },
  );
  await fc.assert(property, { seed: 18, numRuns: 200 });
});

const row = (key, text = '') => ({ values: { key, text } });

test.each([
  ['gains a group', [row('a'), row('b')]],
  ['gains a member', [row('a'), row('a')]],
  ['loses its rows', []],
])('a dataset that %s between two readings is refused', async (_, later) => {
  await expect(grouped([[row('a')], later])).rejects.toThrow('changed while its rows were being grouped');
});

test.each([
  [{ groups: 1 }, 'more than 1 groups'],
  [{ groupedBytes: 2 ** 20 }, 'hold more than 1 MB'],
])('groups past %j are refused', async (limit, message) => {
  Object.assign(LIMITS, limit);
  await expect(grouped([[row('a'), row('b', 'x'.repeat(2 ** 20))]])).rejects.toThrow(message);
});
