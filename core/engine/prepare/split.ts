import { hash } from 'node:crypto';
import { pMapIterable } from 'p-map';
import { toleratedRows } from '../../contracts/run';
import { QuotingError, UserError } from '../../errors';
import type { Budget } from '../../providers/prices/spend';
import { outputCapOf } from '../../providers/prices/worst-case';
import type { ChatRequest } from '../../request/schema';
import { ledgerKeys } from '../../storage/ledger-key';
import { LineBuffer, RowLine } from '../../storage/lines';
import type { Plan } from '../../storage/records/prepared';
import { type RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import { KeyIndex } from './key-index';
import { survey } from './price-and-columns';
import { requestMaker } from './requests';
import { type Dataset, plannedRows } from './rows';

const CHUNK_ROWS = 5000;
/** A chunk's rows and answers must fit in memory together, several times over. */
const CHUNK_BYTES = 48 * 2 ** 20;
const ROW_WEIGHT = 4;
const BYTES_PER_TOKEN = 4;
const BYTES_PER_LOGPROB = 80;
const TOKENS_WITHOUT_CAP = 4096;
const MAX_ERRORS = 10;
export const NO_REQUEST = '0'.repeat(32);

export interface CutOptions {
  /** Every limit that the run is under, so that a request that none could hold for is refused now. */
  readonly budget: Budget;
  readonly shouldPause: () => boolean;
}

/** The keys of the rows that are cut so far. */
export async function loadIndex(run: RunFiles, plan: Plan): Promise<KeyIndex> {
  const index = new KeyIndex();
  const read = async (chunk: number) => (await run.store.read(run.chunkKey('keys', chunk))) as Buffer;
  for await (const keys of pMapIterable(plan.chunks.keys(), read, { concurrency: STORE_CONCURRENCY }))
    index.addAll(keys);
  return index;
}

/** Checks every row and cuts the dataset into chunks, going on from where `plan` stands. It spends nothing. */
export async function cut(
  run: RunFiles,
  plan: Plan,
  index: KeyIndex,
  dataset: Dataset | undefined,
  options: CutOptions,
): Promise<void> {
  const { spec } = plan;
  const maker = requestMaker(spec);
  const keyOf = ledgerKeys(spec.endpoint, spec.revision);
  plan.shared = maker.shared;
  let lines = new LineBuffer();
  let answerBytes = 0;
  let writing: Promise<unknown> = Promise.resolve();

  const closeChunk = async (): Promise<void> => {
    const chunk = plan.chunks.length;
    const keys = index.keysFrom(plan.rows);
    const text = lines.content;
    plan.chunks.push({ rows: index.size - plan.rows, reused: 0 });
    plan.rows = index.size;
    plan.fingerprint = hash('sha256', Buffer.concat([Buffer.from(plan.fingerprint), keys])).slice(0, 32);
    lines = new LineBuffer(2 * text.length);
    answerBytes = 0;
    // One chunk is written while the next is read. Its failure surfaces at the next await.
    await writing;
    writing = Promise.all([
      run.store.write(run.chunkKey('rows', chunk), text),
      run.store.write(run.chunkKey('keys', chunk), keys),
    ]);
    writing.catch(() => {});
  };

  try {
    for await (const rows of plannedRows(spec, maker, dataset, plan.rows)) {
      for (const { facts, made } of rows) {
        if (made) survey(plan, made, facts.id, options.budget);
        else noteError(plan, facts.error as string);
        const key = index.add(made ? keyOf(made.request) : NO_REQUEST);
        lines.append(RowLine.format(key, facts, made ? JSON.stringify(made.own) : ''));
        answerBytes += made ? longestAnswer(made.request) : 0;
        if (index.size - plan.rows < CHUNK_ROWS && lines.bytes * ROW_WEIGHT + answerBytes < CHUNK_BYTES) continue;
        await closeChunk();
        if (options.shouldPause()) return;
      }
    }
    if (lines.bytes > 0) await closeChunk();
  } finally {
    await writing;
  }
  if (plan.unreadable > toleratedRows(spec.tolerance, plan.rows))
    throw unreadable(plan, `${plan.unreadable} of ${plan.rows}`);
  if (plan.rows === 0 && !spec.allowEmpty) {
    throw new UserError(
      'The dataset has no rows; check that its export has finished, or allow that (allowEmpty, --allow-empty)',
    );
  }
  plan.stage = 'reusing';
}

function longestAnswer(request: ChatRequest): number {
  const perToken = BYTES_PER_TOKEN + (request.logprobs ? BYTES_PER_LOGPROB * (1 + (request.top_logprobs ?? 0)) : 0);
  return (outputCapOf(request) ?? TOKENS_WITHOUT_CAP * (request.n ?? 1)) * perToken;
}

function noteError(plan: Plan, error: string): void {
  plan.unreadable++;
  if (plan.errors.length < MAX_ERRORS) plan.errors.push(error);
  // With a share, only the end of the dataset can tell.
  else if (plan.unreadable > toleratedRows(plan.spec.tolerance, Number.MAX_SAFE_INTEGER)) {
    throw unreadable(plan, `At least ${plan.unreadable}`);
  }
}

function unreadable({ errors }: Plan, count: string): QuotingError {
  const summary = `${count} rows cannot be used, so nothing was sent. Correct them, or set a tolerance (--tolerate)`;
  return new QuotingError(summary, [`${summary}:`, ...errors].join('\n'));
}
