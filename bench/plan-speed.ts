// The CPU time of `plan`, relative to reading a dataset and hashing each row's request once.
// Usage: tsx bench/plan-speed.ts [ROWS]
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Dataset } from '../core/datasets/dataset';
import { localDataset } from '../core/datasets/local';
import { estimateRun, type Ledger } from '../core/engine/estimate/run';
import { runLocally } from '../core/engine/local/run-locally';
import { requestMaker } from '../core/engine/prepare/requests';
import { preparedRows } from '../core/engine/prepare/rows';
import { FolderStore } from '../core/storage/folder-store';
import { ledgerKeys } from '../core/storage/ledger-key';
import { SPEC } from './plan-support';

const ROWS = Number(process.argv[2] ?? 1_000_000);
const TEXT = 'The parcel arrived late and the box was open. 包裹迟到了。'.repeat(3);
const REPLY = JSON.stringify({
  choices: [{ message: { role: 'assistant', content: 'shipping' }, finish_reason: 'stop' }],
});
const SETTINGS = { spec: SPEC, hasDataset: true };
const folder = mkdtempSync(join(tmpdir(), 'plan-speed-'));

function datasetOf(name: string, isEdited: (row: number) => boolean): Promise<Dataset> {
  const path = join(folder, `${name}.csv`);
  let lines = 'text\n';
  for (let row = 0; row < ROWS; row++) {
    lines += `${row} ${TEXT}${isEdited(row) ? '!' : ''}\n`;
    if (lines.length < 2 ** 20) continue;
    appendFileSync(path, lines);
    lines = '';
  }
  appendFileSync(path, lines);
  return localDataset(path);
}

/** A finished run's files, with an answer for every row. */
async function ledgerOf(dataset: Dataset): Promise<Ledger> {
  const store = new FolderStore(join(folder, 'state'));
  const usage = { inputTokens: 70, outputTokens: 2, cacheReadTokens: 0, cacheWriteTokens: 0, reasoningTokens: 0 };
  const outcome = { headers: {}, usage, answer: { text: REPLY, completion: JSON.parse(REPLY) } };
  const client = { replyBytes: 0, call: () => setImmediate(outcome), close: async () => {} };
  const place = { store, key: 'results' };
  await runLocally(SETTINGS, {
    store,
    readSecret: async () => '',
    connect: () => client,
    openDataset: async () => dataset,
    output: { format: 'openai', part: async () => ({ results: place, failed: place }) },
  });
  return { store, isOwn: true };
}

async function readAndHash(dataset: Dataset): Promise<void> {
  const keyOf = ledgerKeys(SPEC.endpoint);
  for await (const rows of preparedRows(SPEC, requestMaker(SPEC), dataset))
    for (const { rendered } of rows) if (rendered) keyOf(rendered.request);
}

async function cpuSeconds(work: () => Promise<unknown>): Promise<number> {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

async function main(): Promise<void> {
  const dataset = await datasetOf('same', () => false);
  const edited = await datasetOf('edited', (row) => row % 100 === 0);
  const ledger = await ledgerOf(dataset);
  const once = await cpuSeconds(() => readAndHash(dataset));
  console.log(`reading and hashing ${ROWS} rows once: ${once.toFixed(1)} s`);
  const cases = {
    'no ledger, loading the tokenizer': () => estimateRun(SETTINGS, dataset),
    'every row reused': () => estimateRun(SETTINGS, dataset, ledger),
    'one row in a hundred edited': () => estimateRun(SETTINGS, edited, ledger),
    'every row to buy again': () => estimateRun({ ...SETTINGS, spec: { ...SPEC, revision: '2' } }, dataset, ledger),
  };
  for (const [name, work] of Object.entries(cases))
    console.log(`${name}: ${((await cpuSeconds(work)) / once).toFixed(2)}x`);
}

main().finally(() => rmSync(folder, { recursive: true }));
