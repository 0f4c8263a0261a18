import { join } from 'node:path';
import { runBatch } from 'cdk-chat-completions/engine';
import { useBatch } from '../support/batch';
import { says } from '../support/fake-model';
import { imageOf, png } from '../support/media';

const desk = useBatch();

async function run(content, options) {
  const { results } = await runBatch({
    endpoint: { baseUrl: desk.model.baseUrl },
    properties: { Model: 'gpt-4o-mini', Messages: [{ role: 'user', content }] },
    state: join(desk.folder, 'state'),
    ...options,
  });
  const rows: object[] = [];
  for await (const row of results) rows.push(row);
  return rows;
}

test('runBatch takes the options of a dataset, and a sample', async () => {
  desk.write('in.json', JSON.stringify({ data: ['a', 'b', 'c'].map((id) => ({ id, text: 'Hi' })) }));
  const options = { rows: join(desk.folder, 'in.json'), dataset: { records: 'data' }, sample: { rows: 2 } };
  const row = { id: expect.stringMatching(/^[abc]$/), text: 'Hi' };
  expect(await run('{{ text }}', { ...options, carry: ['*'] })).toMatchObject([row, row]);
});

test('rows that are no file attach only from a stated root', async () => {
  desk.write('a.png', png('a'));
  desk.model.reply(says('A cat'));
  const rows = [{ photo: join(desk.folder, 'a.png') }];
  await expect(run('{{ photo | attach }}', { rows })).rejects.toThrow('attachmentRoot');
  await run('{{ photo | attach }}', { rows, dataset: { attachmentRoot: desk.folder } });
  expect(desk.asked()).toEqual([[imageOf(png('a'))]]);
});
