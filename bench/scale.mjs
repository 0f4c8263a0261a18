// `batch` at a usual size and at ten times that: every dataset format, every result format, and a million rows.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import Papa from 'papaparse';
import { CLI, measureNode, print, ROOT, scratchFolder, TINY } from './measure.mjs';
import { seededRandom } from './metered-endpoint.mjs';

const WORDS =
  'the order arrived late, "again" and café 配送 refund please\ninvoice #1042 was charged twice; thanks'.split(' ');
const ROWS = TINY ? 2 : 10_000;
const cwd = scratchFolder();
const write = (name, content) => writeFileSync(join(cwd, name), content);

function rowsOf(count) {
  const random = seededRandom(count);
  const word = () => WORDS[Math.floor(random() * WORDS.length)];
  return Array.from({ length: count }, (_, id) => ({
    id: String(id),
    text: `${id} ${Array.from({ length: 5 + random() * 80 }, word).join(' ')}`,
  }));
}

const jsonLines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const DATASETS = {
  'in.jsonl': jsonLines,
  'in.jsonl.gz': (rows) => gzipSync(jsonLines(rows)),
  'in.json': (rows) => JSON.stringify(rows, null, 2),
  'in.csv': (rows) => Papa.unparse(rows),
  'in.tsv': (rows) => Papa.unparse(rows, { delimiter: '\t' }),
  'in.parquet': (rows) =>
    Buffer.from(
      parquetWriteBuffer({ columnData: ['id', 'text'].map((name) => ({ name, data: rows.map((row) => row[name]) })) }),
    ),
};

function writeDataset(name, count) {
  if (name in DATASETS) return write(name, DATASETS[name](rowsOf(count)));
  mkdirSync(join(cwd, name), { recursive: true });
  for (const { id, text } of rowsOf(count)) write(`${name}/${id}.txt`, text);
}

async function batch(dataset, out) {
  rmSync(join(cwd, 'state'), { recursive: true, force: true });
  const server = fork(join(ROOT, 'bench/metered-endpoint.mjs'), { silent: true });
  const env = { OPENAI_BASE_URL: String(await once(server.stdout, 'data')).trim() };
  const args = [CLI, 'batch', dataset, '--properties', 'p.json', '--out', out, '--state', 'state'];
  return measureNode(args, { cwd, env }).finally(() => server.kill());
}

async function atTwoSizes(dataset, out, rows) {
  writeDataset(dataset, rows);
  const usual = await batch(dataset, out);
  writeDataset(dataset, rows * 10);
  const large = await batch(dataset, out);
  const microsecondsPerRow = (large.cpuMs * 100) / rows;
  print({
    dataset,
    out,
    rows: rows * 10,
    microsecondsPerRow,
    seconds: large.wallMs / 1000,
    growth: large.wallMs / usual.wallMs,
    memoryMb: large.memoryMb,
  });
}

write(
  'p.json',
  JSON.stringify({ Model: 'gpt-4o-mini', MaxTokens: 100, Messages: [{ role: 'user', content: 'Label: {{ text }}' }] }),
);
for (const dataset of [...Object.keys(DATASETS), 'documents']) await atTwoSizes(dataset, 'out.jsonl', ROWS);
for (const out of ['out.flat.jsonl', 'out.csv']) await atTwoSizes('in.jsonl', out, ROWS);
await atTwoSizes('in.jsonl', 'out.jsonl', ROWS * 10);
