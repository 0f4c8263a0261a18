// A batch with one fallback, while a tenth of the replies are malformed and the first model is down for the middle
// third of the rows, against the same batch on a server with no faults.
// Usage: node bench/recovery.mjs [STATUS_WHILE_DOWN]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, TINY } from './measure.mjs';
import { seededRandom } from './metered-endpoint.mjs';

const ROWS = TINY ? 90 : 20_000;
const STATUS_WHILE_DOWN = Number(process.argv[2] ?? 503);
/** Each model works on this many calls at once, and refuses more. */
const SLOTS = 200;
const LATENCY_MS = 400;
const schema = { type: 'object', properties: { team: { type: 'string' } }, required: ['team'] };
const properties = {
  Model: 'gpt-4o-mini',
  MaxTokens: 20,
  Messages: [{ role: 'user', content: '{{ text }}' }],
  ResponseFormat: { json_schema: { name: 'answer', schema } },
};

async function run(hasFaults) {
  const random = seededRandom(1);
  const busy = {};
  let answered = 0;
  const server = createServer(async (request, response) => {
    const { model } = await json(request);
    const isDown = hasFaults && model === properties.Model && answered > ROWS / 3 && answered < (2 * ROWS) / 3;
    busy[model] ??= 0;
    if (isDown || busy[model] >= SLOTS) return response.writeHead(isDown ? STATUS_WHILE_DOWN : 429).end('{}');
    busy[model]++;
    await sleep(LATENCY_MS * (0.5 + random()));
    busy[model]--;
    const isMalformed = hasFaults && random() < 0.1;
    if (!isMalformed) answered++;
    const message = { role: 'assistant', content: isMalformed ? '{"team":' : '{"team":"shop"}' };
    response.end(JSON.stringify({ choices: [{ message }], usage: { prompt_tokens: 40, completion_tokens: 6 } }));
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');

  const cwd = mkdtempSync(join(tmpdir(), 'recovery-'));
  writeFileSync(join(cwd, 'p.json'), JSON.stringify(properties));
  writeFileSync(join(cwd, 'in.csv'), ['text', ...Array.from({ length: ROWS }, (_, row) => `Ticket ${row}`)].join('\n'));
  const flags = ['--properties', 'p.json', '--out', 'out.csv', '--fallback-model', 'gpt-4.1-mini', '--json'];
  const url = ['--base-url', `http://127.0.0.1:${server.address().port}/v1`];
  const start = performance.now();
  const { stdout } = spawn(process.execPath, [CLI, 'batch', 'in.csv', ...flags, ...url], {
    cwd,
  });
  const { succeeded, repaired, fallbacks, error } = await json(stdout);
  const seconds = (performance.now() - start) / 1000;
  server.close();
  rmSync(cwd, { recursive: true });
  if (error) throw new Error(error);
  return { seconds, answered: succeeded / ROWS, repaired, fallbacks };
}

const [clean, faulty] = [await run(false), await run(true)];
console.log(JSON.stringify({ ofCleanTime: Number((faulty.seconds / clean.seconds).toFixed(2)), clean, faulty }));
