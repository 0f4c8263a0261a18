// The CPU time of `plan`, relative to reading a dataset and hashing each row's request once.
// Usage: tsx bench/plan-speed.ts [ROWS]
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { newRunId } from '../core/contracts/run-id';
import { localDataset } from '../core/datasets/local';
import { estimateRun } from '../core/engine/estimate/run';
import { advancePlan } from '../core/engine/prepare/advance';
import { requestMaker } from '../core/engine/prepare/requests';
import { type Dataset, plannedRows } from '../core/engine/prepare/rows';
import { FolderStore } from '../core/storage/folder-store';
import { ledgerKeys } from '../core/storage/ledger-key';
import { formatAnswer } from '../core/storage/lines';
import { newPlan } from '../core/storage/records/prepared';
import { RunFiles } from '../core/storage/run-files';
import { SPEC } from './plan-support';

const ROWS = Number(process.argv[2] ?? 1_000_000);
const TEXT = 'The parcel arrived late and the box was open. 包裹迟到了。'.repeat(3);
const REPLY = JSON.stringify({
  choices: [{ message: { role: 'assistant', content: 'shipping' }, finish_reason: 'stop' }],
});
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
async function ledgerOf(dataset: Dataset) {
  const run = new RunFiles(new FolderStore(folder), newRunId());
  const plan = newPlan(SPEC);
  const reusable = async () => ({ runs: [], boughtSince: 0 });
  await advancePlan(run, plan, { budget: {}, shouldPause: () => false, openDataset: async () => dataset, reusable });
  const bought = { boughtAt: 1, inputTokens: 70, outputTokens: 2, usd: 0, reply: REPLY };
  for (const chunk of plan.chunks.keys()) {
    const lines = (await run.readRows(chunk)).map(({ key }, row) => formatAnswer({ row, key, ...bought }));
    await run.store.write(run.chunkKey('answers', chunk, '0'), lines.join(''));
  }
  return { store: run.store, runs: [run.id], boughtSince: 0, isOwn: true };
}

async function readAndHash(dataset: Dataset): Promise<void> {
  const keyOf = ledgerKeys(SPEC.endpoint);
  for await (const rows of plannedRows(SPEC, requestMaker(SPEC), dataset))
    for (const { made } of rows) if (made) keyOf(made.request);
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
    'no ledger, loading the tokenizer': () => estimateRun(SPEC, dataset),
    'every row held': () => estimateRun(SPEC, dataset, ledger),
    'one row in a hundred edited': () => estimateRun(SPEC, edited, ledger),
    'every row to buy again': () => estimateRun({ ...SPEC, revision: '2' }, dataset, ledger),
  };
  for (const [name, work] of Object.entries(cases))
    console.log(`${name}: ${((await cpuSeconds(work)) / once).toFixed(2)}x`);
}

main().finally(() => rmSync(folder, { recursive: true }));
