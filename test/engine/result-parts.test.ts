import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import { numbered } from '../support/batch';
import { useEngine } from './support';

const engine = useEngine();

test('every Parquet part has one schema, which a value in the last row decides', async () => {
  const { store } = engine;
  const texts = [...numbered(5000).map(() => 1), 2.5];
  const part = async (chunk) => ({ results: { store, key: `part-${chunk}` }, failed: { store, key: 'failed' } });
  await engine.drive(engine.newRun({ carry: ['text'], dedupe: true }), ({ step }) =>
    engine.ports(texts, {
      output: { format: 'parquet', part },
      timeLimit: step === 'work' ? undefined : { deadline: Date.now() + 60_000, pauseAt: 0 },
    }),
  );
  const [first, last] = ['part-0', 'part-1'].map((key) => new Uint8Array(store.objects.get(key)).buffer);
  expect(parquetMetadata(first).schema).toEqual(parquetMetadata(last).schema);
  expect(parquetMetadata(first).schema).toContainEqual(expect.objectContaining({ name: 'text', type: 'DOUBLE' }));
  expect(await parquetReadObjects({ file: last })).toMatchObject([{ id: '5001', text: 2.5, content: 'Re: 2.5' }]);
});
