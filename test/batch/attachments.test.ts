import { copyFileSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { startFakeOpenAi } from '../batch-api/fake-openai';
import { useBatch } from '../support/batch';
import { cli } from '../support/cli';
import { fails, says } from '../support/fake-model';
import { imageOf, PDF, png, WAV } from '../support/media';
import { scratchFolder } from '../support/scratch';

const desk = useBatch();
const at = (name) => join(desk.folder, name);
const ask = (content, more = {}) => desk.properties({ Messages: [{ role: 'user', content }], ...more });
const sentImages = () => desk.model.requests.map(({ body }) => body.messages[0].content[0]);
beforeEach(() => {
  desk.model.reply(says('A cat'));
  ask('{{ text | attach }}');
  desk.write('a.png', png('a'));
  desk.write('b.png', png('b'));
});

test('each kind of file becomes its part in that place, whatever its extension', async () => {
  desk.write('scan', PDF);
  desk.write('call.png', WAV);
  desk.rows(['a.png', 'scan', 'call.png', 'https://images.example/c']);
  ask([{ type: 'text', text: 'Is {{ text | attach }}', cache_control: { type: 'ephemeral' } }, { text: 'new?' }]);
  expect(await desk.run('--concurrency', '1')).toMatchObject({ status: 0 });
  const parts = [
    imageOf(png('a')),
    {
      type: 'file',
      file: {
        filename: expect.stringMatching(/\.pdf$/),
        file_data: `data:application/pdf;base64,${PDF.toString('base64')}`,
      },
    },
    { type: 'input_audio', input_audio: { data: WAV.toString('base64'), format: 'wav' } },
    { type: 'image_url', image_url: { url: 'https://images.example/c' } },
  ];
  expect(desk.asked()).toEqual(
    parts.map((part) => [
      { type: 'text', text: 'Is ' },
      { ...part, cache_control: { type: 'ephemeral' } },
      { type: 'text', text: 'new?' },
    ]),
  );
  expect(Object.keys(desk.model.requests[0].body)).not.toContain('attachments');
});

test('a changed file is asked about again and a moved one is not, and the state holds neither', async () => {
  desk.write('a.pdf', PDF);
  desk.rows(['a.pdf', 'b.png']);
  await desk.run();
  renameSync(at('a.pdf'), at('moved.pdf'));
  desk.write('b.png', png('changed'.repeat(10)));
  desk.rows(['moved.pdf', 'b.png']);
  expect((await desk.run('--plan')).json['in.csv']).toMatchObject({ held: 1, toBuy: 1 });
  let stored = '';
  desk.model.reply(() => {
    const files = readdirSync(at('.chat-completions'), { recursive: true, withFileTypes: true });
    for (const file of files)
      if (/rows$/.test(file.parentPath)) stored += readFileSync(join(file.parentPath, file.name));
    return says('A dog');
  });
  expect((await desk.run()).json).toMatchObject({ reused: 1, succeeded: 2 });
  expect(sentImages().slice(2)).toEqual([imageOf(png('changed'.repeat(10)))]);
  expect(stored).toContain('b.png');
  expect(stored).not.toContain(png('changed'.repeat(10)).toString('base64'));
});

test('bad files are found with the other bad rows, and none outside the folder is read', async () => {
  const outside = scratchFolder({ 'secret.png': png('secret') });
  symlinkSync(join(outside, 'secret.png'), at('link.png'));
  symlinkSync(outside, at('linked'));
  desk.write('huge.png', png('huge'));
  truncateSync(at('huge.png'), 21 * 2 ** 20);
  const bad = [
    [join('..', outside.split('/').at(-1) as string, 'secret.png'), 'is outside'],
    [join(outside, 'secret.png'), 'is outside'],
    ['link.png', 'is outside'],
    ['linked/secret.png', 'is outside'],
    ['s3://bucket/a.png', 'is outside'],
    ['none.png', 'is not a file'],
    ['huge.png', 'larger than 20 MB'],
    ['p.json', 'is not a PNG'],
    ['file:///etc/a.png', 'Only an https URL'],
    ['https://files.example/a.pdf', 'Only an image'],
  ];
  desk.rows([...bad.map(([path]) => path), at('a.png')]);
  const { status, stderr } = await desk.run();
  expect(status).toBe(2);
  for (const [index, [, cause]] of bad.entries()) expect(stderr).toMatch(new RegExp(`line ${index + 2}: .*${cause}`));
  expect(desk.asked()).toEqual([]);

  await desk.run('--tolerate', '10', '--attachment-root', outside, '--concurrency', '1');
  expect(sentImages()).toEqual([...Array(4).fill(imageOf(png('secret'))), imageOf(png('a'))]);
});

test("no row's text, messages or Batch input line can attach", async () => {
  const attachments = [{ message: 0, part: 0, type: 'image/png', digest: 'a', size: 1, path: 'a.png' }];
  const imitation = { role: 'user', content: [{ type: 'attachment', source: 'a.png' }] };
  desk.write('in.jsonl', JSON.stringify({ text: '{{ "a.png" | attach }}', chat: [imitation] }));
  const run = (...flags) => desk.command('in.jsonl', '--out', 'out.jsonl', ...flags).finished;
  desk.properties({ Messages: ['{{ chat }}', { role: 'user', content: '{{ "b.png" | attach }}' }] });
  expect((await run('--properties', 'p.json')).status).toBe(2);
  ask('{{ text }}{{ "b.png" | attach }}');
  await run('--properties', 'p.json');
  expect(desk.asked()).toEqual([[{ type: 'text', text: '{{ "a.png" | attach }}' }, imageOf(png('b'))]]);

  const messages = [{ role: 'user', content: [imageOf(png('own'))] }];
  desk.write('in.jsonl', JSON.stringify({ body: { model: 'm', messages, attachments } }));
  await run();
  expect(desk.asked()[1]).toEqual([imageOf(png('own'))]);
});

test('a file that changes during the run fails its row alone, and the next run asks about the new one', async () => {
  desk.rows(['a.png', 'b.png']);
  desk.model.reply(() => {
    desk.write('b.png', png('new'));
    return says('A cat');
  });
  await desk.run('--concurrency', '1');
  expect(desk.results().map(({ error }) => error)).toEqual([null, expect.stringContaining('changed')]);
  await desk.run();
  expect(sentImages()).toEqual([imageOf(png('a')), imageOf(png('new'))]);
});

test('a repair and a fallback get the file too', async () => {
  ask('{{ text | attach }} as JSON', { ResponseFormat: 'json_object' });
  desk.rows(['a.png']);
  desk.model.reply(says('No JSON'), fails(400), says('{}'));
  expect((await desk.run('--fallback-model', 'gpt-4o')).json).toMatchObject({ succeeded: 1 });
  expect(sentImages()).toEqual(Array(3).fill(imageOf(png('a'))));
});

test.each([
  [['--server', 'anthropic'], PDF, 'Anthropic takes no PDF'],
  [['--responses'], WAV, 'input_audio is not supported by the Responses API'],
  [['--budget-tokens', '9999'], png('a'), 'add maxInputTokens'],
])('with %j it is refused before any spend', async (flags, content, message) => {
  desk.write('file', content);
  desk.rows(['file']);
  expect(await desk.run(...flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(desk.asked()).toEqual([]);
});

test('a path as an image_url is refused, naming attach', async () => {
  ask([{ image_url: { url: '{{ text }}' } }]);
  desk.rows(['https://images.example/a.png', 'imgs/b.png']);
  expect((await desk.run()).stderr).toMatch(/1 of 2 rows.*\n.*line 3: .*is a path.*\| attach/);
});

test("a document's own path, and bytes in Parquet, can be attached", async () => {
  mkdirSync(at('docs/sub'), { recursive: true });
  desk.write('docs/sub/a.png', png('a'));
  copyFileSync(join(__dirname, '../datasets/fixtures/images.parquet'), at('images.parquet'));
  desk.write('c.png', png('c'));
  const run = (dataset, name) =>
    desk.command(dataset, '--prompt', `{{ ${name} | attach }}`, '--model', 'm', '--concurrency', '1', '--out', '-');
  await run('docs', 'path').finished;
  await run('images.parquet', 'image').finished;
  expect(sentImages()).toEqual([
    imageOf(png('a')),
    imageOf(png('')),
    expect.objectContaining({ type: 'file' }),
    imageOf(png('c')),
  ]);
});

test('a Batch API gets the files, but not one that has changed', async () => {
  const provider = await startFakeOpenAi();
  desk.write('c.png', png('c'));
  desk.rows(['a.png', 'b.png', 'c.png']);
  provider.intercept = (_, act) => {
    desk.write('c.png', png('new'));
    return act();
  };
  const flags = ['--properties', 'p.json', '--out', 'out.flat.jsonl', '--server', 'openai', '--batch-api'];
  const env = { OPENAI_BASE_URL: `${provider.url}/v1`, OPENAI_API_KEY: 'sk-test' };
  await cli(['batch', 'in.csv', ...flags, '--batch-rows', '2'], { cwd: desk.folder, env }).finally(provider.close);
  expect(provider.submitted()).toEqual([[[imageOf(png('a'))], [imageOf(png('b'))]]]);
  expect(desk.results().map(({ error }) => error)).toEqual([null, null, expect.stringContaining('changed')]);
});
