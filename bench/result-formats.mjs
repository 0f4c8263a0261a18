// `batch` into each result format beside flat JSON Lines, at a usual size and at ten times that.
// The answers are bought once and then reused, so that writing them is as large a share of the time as it can be.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, measureNode, print, ROOT, scratchFolder } from './measure.mjs';
import { seededRandom } from './metered-endpoint.mjs';

const ROWS = Number(process.argv[2] ?? 10_000);
const EXTENSIONS = ['flat.jsonl', 'jsonl', 'csv', 'flat.jsonl.gz', 'jsonl.gz', 'csv.gz', 'parquet'];
const WORDS = 'the order arrived late, "again" and café 配送 refund please invoice #1042 was charged twice'.split(' ');
const PROPERTIES = { Model: 'gpt-4o-mini', MaxTokens: 100, Messages: [{ role: 'user', content: 'Label: {{ text }}' }] };

for (const count of [ROWS, ROWS * 10]) {
  const cwd = scratchFolder();
  const random = seededRandom(count);
  const text = () => Array.from({ length: 5 + random() * 80 }, () => WORDS[Math.floor(random() * WORDS.length)]);
  const rows = Array.from({ length: count }, (_, id) => ({ id, text: `${id} ${text().join(' ')}`, price: id / 8 }));
  writeFileSync(join(cwd, 'in.jsonl'), rows.map((row) => JSON.stringify(row)).join('\n'));
  writeFileSync(join(cwd, 'p.json'), JSON.stringify(PROPERTIES));
  const server = fork(join(ROOT, 'bench/metered-endpoint.mjs'), { silent: true });
  try {
    const env = { OPENAI_BASE_URL: String(await once(server.stdout, 'data')).trim() };
    const args = [CLI, 'batch', 'in.jsonl', '--properties', 'p.json', '--carry', '*', '--state', 'state', '--out'];
    await measureNode([...args, 'first.jsonl'], { cwd, env });
    let flatMs;
    for (const extension of EXTENSIONS) {
      const { cpuMs, memoryMb } = await measureNode([...args, `out.${extension}`], { cwd, env });
      flatMs ??= cpuMs;
      const bytesPerRow = statSync(join(cwd, `out.${extension}`)).size / count;
      print({
        rows: count,
        extension,
        microsecondsPerRow: (cpuMs * 1000) / count,
        ratio: cpuMs / flatMs,
        memoryMb,
        bytesPerRow,
      });
    }
  } finally {
    server.kill();
  }
}
