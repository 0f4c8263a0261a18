import type { Dataset } from '../../datasets/dataset';
import { readDataset } from '../../datasets/read';
import type { UserError } from '../../errors';
import { ledgerKeys } from '../../storage/ledger-key';
import type { AnswerLine } from '../../storage/lines';
import { newPreparedRun, type ReuseCursor } from '../../storage/records/prepared';
import { RunFiles } from '../../storage/run-files';
import type { Store } from '../../storage/store';
import { checkAllRows, checkRow } from '../prepare/check-rows';
import { KeyIndex } from '../prepare/key-index';
import { type RequestMaker, type RowRequest, requestMaker } from '../prepare/requests';
import { findAnswers } from '../prepare/reuse';
import { preparedRows } from '../prepare/rows';
import { NO_REQUEST } from '../prepare/split';
import { inheritanceOf } from '../run/resume';
import type { RunSettings } from '../run/run';
import { CostAccumulator } from './cost-accumulator';
import type { Estimate } from './estimate';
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
  const addTo = (costs: CostAccumulator, { request, own }: RowRequest): void =>
    costs.add(request, sharedBytes + Buffer.byteLength(JSON.stringify(own)));
  const cursor = ledger && (await inheritanceOf(ledger.store, settings)).reuse;
  const keyOf = cursor?.runs.length ? ledgerKeys(spec.endpoint, spec.revision) : undefined;
  const prepared = newPreparedRun(spec);
  const index = new KeyIndex();
  const all = new CostAccumulator(spec);
  const unreadable: number[] = [];
  let error: UserError | undefined;
  let prompt: PlainMessage[] | undefined;

  for await (const rows of preparedRows(spec, maker, dataset)) {
    for (const row of rows) {
      const { rendered } = row;
      error ??= checkRow(prepared, row, spec.budget);
      if (keyOf) index.addHash(rendered ? keyOf(rendered.request) : NO_REQUEST);
      if (rendered) addTo(all, rendered);
      else unreadable.push(prepared.rows);
      prompt ??= rendered?.request.messages.map(plainMessage);
      prepared.rows++;
    }
  }
  error ??= checkAllRows(prepared);

  const found = new Uint8Array(index.size);
  const { reused = 0, usualOutput } = ledger && keyOf && cursor ? await searchLedger(ledger, index, cursor, found) : {};
  const open = reused > 0 ? new CostAccumulator(spec) : all;
  // The rows left to buy may be few and unlike the rest, so they get a sample of their own.
  if (reused > 0 && dataset) {
    for (const row of unreadable) found[row] = 1;
    await forOpenRows(maker, dataset, found, (rendered) => addTo(open, rendered));
  }

  const fresh = await all.priced(usualOutput);
  const priced = open === all ? fresh : await open.priced(usualOutput);
  return {
    ...priced,
    requests: all.requests,
    held: reused,
    toBuy: open.requests,
    freshCost: fresh.cost,
    prompt,
    unknown: fresh.unknown,
    assumed: [
      ...priced.assumed,
      ...(spec.firstRows ? [`Only the first ${spec.firstRows} rows are counted`] : []),
      ...(unreadable.length > 0 ? [`Unusable rows are left out: ${unreadable.length}`] : []),
    ],
    error: error && `A run would not start. ${error.message.replaceAll('\n', ' ')}`,
  };
}

/** How many rows have an answer, and the mean length of earlier answers in tokens. */
async function searchLedger(
  { store, isOwn }: Ledger,
  index: KeyIndex,
  cursor: ReuseCursor,
  found: Uint8Array,
): Promise<{ reused?: number; usualOutput?: number }> {
  const runs = [...cursor.runs];
  const output = { answers: 0, tokens: 0 };
  const measure = ({ outputTokens }: AnswerLine): void => {
    // A server that reports no usage leaves zeros.
    output.answers += Math.sign(outputTokens);
    output.tokens += outputTokens;
  };
  let reused = 0;
  for await (const matches of findAnswers(store, index, cursor, found)) {
    for (const { answer } of matches) measure(answer);
    reused += matches.length;
    if (reused === index.size) break;
  }
  for (const run of isOwn ? runs : []) {
    if (output.answers > 0) break;
    for (const answer of await new RunFiles(store, run).readAllAnswers(0)) measure(answer);
  }
  return { reused, usualOutput: output.tokens / output.answers };
}

/** Reads from the first open row to the last, and renders no others. `settled` has a byte per row. */
async function forOpenRows(
  maker: RequestMaker,
  dataset: Dataset,
  settled: Uint8Array,
  use: (rendered: RowRequest) => void,
): Promise<void> {
  const last = settled.lastIndexOf(0);
  let number = settled.indexOf(0);
  if (number < 0) return;
  for await (const rows of readDataset(dataset.files, { ...dataset, columns: maker.columns, skipRows: number })) {
    for (const row of rows) if (settled[number++] === 0 && 'values' in row) use(maker.requestOf(row.values));
    if (number > last) return;
  }
}
