// The memory of `batch` on images of 1 MB. Usage: node bench/all.mjs attachments [IMAGES]
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { linkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { CLI, measureNode, print, scratchFolder, TINY } from './measure.mjs';

const IMAGES = Number(process.argv[2] ?? (TINY ? 10 : 10_000));
/** Long enough for calls to pile up, as they do at a real model. */
const LATENCY_MS = 300;
const REPLY = JSON.stringify({
  choices: [{ index: 0, message: { role: 'assistant', content: 'A cat' }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 800, completion_tokens: 2 },
});

const cwd = scratchFolder();
writeFileSync(join(cwd, 'image'), Buffer.concat([Buffer.from('ffd8ff', 'hex'), randomBytes(2 ** 20)]));
const names = Array.from({ length: IMAGES }, (_, number) => `${number}.jpg`);
// Hard links take no room on the disk, and each is read as a file of its own.
for (const name of names) linkSync(join(cwd, 'image'), join(cwd, name));
writeFileSync(join(cwd, 'in.csv'), ['photo', ...names].join('\n'));

const server = createServer((request, response) =>
  request.resume().on('end', () => setTimeout(() => response.end(REPLY), LATENCY_MS)),
).listen(0, '127.0.0.1');
await once(server, 'listening');
const flags = [
  '--prompt',
  'Describe {{ photo | attach }} ({{ photo }})',
  '--model',
  'gpt-4o-mini',
  '--out',
  'out.jsonl',
];
const env = { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` };
const run = await measureNode([CLI, 'batch', 'in.csv', ...flags], { cwd, env }).finally(() => server.close());
print({ images: IMAGES, memoryMb: run.memoryMb, cpuMsPerImage: run.cpuMs / IMAGES, seconds: run.wallMs / 1000 });
