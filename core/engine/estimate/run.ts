import type { RunSpec } from '../../contracts/run';
import type { Dataset } from '../../datasets/dataset';
import type { UserError } from '../../errors';
import { Catalog } from '../../storage/catalog';
import { ledgerKeys } from '../../storage/ledger-key';
import type { AnswerLine } from '../../storage/lines';
import { newPreparedRun, type PreparedRun, type ReuseCursor } from '../../storage/records/prepared';
import { RunFiles } from '../../storage/run-files';
import type { Store } from '../../storage/store';
import { checkAllRows, checkRow, sharesAnswers } from '../prepare/check-rows';
import { SeenColumns } from '../prepare/columns';
import { KeyIndex, NO_REQUEST } from '../prepare/key-index';
import { type RequestMaker, type RowRequest, requestMaker } from '../prepare/requests';
import { RowIds } from '../prepare/row-ids';
import { type PreparedRow, preparedRows, rowRequests } from '../prepare/rows';
import { FOUND, isSettled, Search } from '../prepare/search';
import { findEarlierWork } from '../run/resume';
import type { RunSettings } from '../run/run';
import { LARGEST_PACK } from '../savings/trials';
import type { Call } from '../tasks/task';
import { CostAccumulator } from './cost-accumulator';
import type { Estimate } from './estimate';
import { OversizedRows, SMALLEST_CONTEXT } from './oversized';
import { type PlainMessage, plainMessage } from './tokens';

/** The store whose answers a run would reuse. */
export interface Ledger {
  readonly store: Store;
  /** Whether it belongs to this job alone, so that even answers to an older prompt show how long new ones will be. */
  readonly isOwn: boolean;
}

/** What a run would send and pay, by the checks and the search that prepare one. It calls no model, and writes nothing. */
export async function estimateRun(
  settings: RunSettings,
  dataset: Dataset | undefined,
  ledger?: Ledger,
): Promise<Estimate> {
  const { spec } = settings;
  const maker = requestMaker(spec);
  const sharedBytes = Buffer.byteLength(JSON.stringify(maker.shared));
  const bytesOf = ({ own }: RowRequest): number => sharedBytes + Buffer.byteLength(JSON.stringify(own));
  const reuse = ledger && (await findEarlierWork(ledger.store, settings)).reuse;
  const prepared: PreparedRun = { ...newPreparedRun(spec), shared: maker.shared, reuse };
  const keyOf = ledgerKeys(spec.endpoint, spec.revision);
  const index = new KeyIndex();
  const all = new CostAccumulator(spec);
  const [columns, ids, oversized] = [new SeenColumns(prepared, maker), new RowIds(), new OversizedRows(spec.endpoint)];
  const unreadable: number[] = [];
  const duplicates: number[] = [];
  const someCalls: Call[] = [];
  let error: UserError | undefined;
  let prompt: PlainMessage[] | undefined;

  for await (const rows of preparedRows(spec, maker, dataset, { columns })) {
    for (const row of rows) {
      const { rendered } = row;
      error ??= checkRow(prepared, row, spec.budget) ?? ids.check(row);
      const bytes = rendered ? bytesOf(rendered) : 0;
      if (rendered && bytes > SMALLEST_CONTEXT) await oversized.add(row.facts.id, rendered.request, bytes);
      const mayShare = rendered && sharesAnswers(spec, rendered.request);
      // Hashing doubles the time, so it is left out for a row that can be neither reused nor shared.
      if (mayShare || reuse?.runs.length) index.addHash(rendered ? keyOf(rendered.request) : NO_REQUEST);
      if (!rendered) unreadable.push(prepared.rows);
      else if (mayShare && index.isRepeat(index.size - 1)) duplicates.push(prepared.rows);
      else all.add(rendered.request, bytes);
      if (rendered && spec.savings && someCalls.length < LARGEST_PACK)
        someCalls.push({ request: rendered.request, bytes });
      prompt ??= rendered?.request.messages.map(plainMessage);
      prepared.rows++;
    }
  }
  error ??= checkAllRows(prepared);
  const knownWarnings = prepared.warnings.length;
  error ??= columns.finish();

  const found = new Uint8Array(index.size);
  const requests = () => rowRequests(spec, dataset);
  const search = ledger && reuse?.runs.length && new Search(ledger.store, prepared, index, requests, found);
  const usualOutput = search ? await searchLedger(ledger, search, reuse, index.size) : undefined;
  const count = (kind: number): number => found.reduce((sum, each) => sum + Number(each === kind), 0);
  const [reused, notRetried] = [count(FOUND.answer), count(FOUND.lastFailure)];
  const sharing = duplicates.filter((row) => !found[row] || found[row] === FOUND.failure).length;
  const open = reused + notRetried > 0 ? new CostAccumulator(spec) : all;
  // The rows left to buy may be few and unlike the rest, so they get a sample of their own.
  if (open !== all && dataset) {
    const settled = found.map((each) => Number(isSettled(each)));
    for (const row of [...unreadable, ...duplicates]) settled[row] = 1;
    for await (const rows of openRows(spec, maker, dataset, settled))
      for (const { rendered } of rows) if (rendered) open.add(rendered.request, bytesOf(rendered));
  }

  const fresh = await all.priced(usualOutput);
  const priced = open === all ? fresh : await open.priced(usualOutput);
  return {
    ...priced,
    requests: all.requests + duplicates.length,
    held: reused,
    duplicates: sharing,
    notRetried,
    toBuy: open.requests,
    tooLarge: oversized.count || undefined,
    freshCost: fresh.cost,
    savings:
      spec.savings && (await import('./savings')).savingsRange(spec, someCalls, { ...priced, toBuy: open.requests }),
    prompt,
    unknown: fresh.unknown,
    assumed: [
      ...priced.assumed,
      ...(spec.firstRows ? [`Only the first ${spec.firstRows} rows are counted`] : []),
      ...(spec.sample ? [`Only a random sample of ${prepared.rows} rows is counted`] : []),
      ...(oversized.note ? [oversized.note] : []),
      ...prepared.warnings.slice(knownWarnings),
      ...(unreadable.length > 0 ? [`Unusable rows are left out: ${unreadable.length}`] : []),
    ],
    error: error && `A run would not start. ${error.message.replaceAll('\n', ' ')}`,
  };
}

/** Runs the search, and returns the mean length of earlier answers in tokens. */
async function searchLedger(
  { store, isOwn }: Ledger,
  search: Search,
  cursor: ReuseCursor,
  rows: number,
): Promise<number> {
  const runs = [...cursor.runs];
  const output = { answers: 0, tokens: 0 };
  const measure = ({ bill }: AnswerLine): void => {
    output.answers += bill?.outputTokens ? 1 : 0;
    output.tokens += bill?.outputTokens || 0;
  };
  let reused = 0;
  for await (const { answers } of search.run(cursor, await Catalog.open(store))) {
    for (const { answer } of answers) measure(answer);
    reused += answers.length;
    if (reused === rows) break;
  }
  for (const run of isOwn ? runs : []) {
    if (output.answers > 0) break;
    for (const answer of await new RunFiles(store, run).readAllAnswers(0)) measure(answer);
  }
  return output.tokens / output.answers;
}

/** Reads from the first open row to the last, and renders no others. `settled` has a byte per row. */
async function* openRows(
  spec: RunSpec,
  maker: RequestMaker,
  dataset: Dataset,
  settled: Uint8Array,
): AsyncIterable<PreparedRow[]> {
  const start = settled.indexOf(0);
  if (start < 0) return;
  const upToLast = { ...spec, firstRows: settled.lastIndexOf(0) + 1 };
  yield* preparedRows(upToLast, maker, dataset, { start, only: (row) => settled[row] === 0 });
}
