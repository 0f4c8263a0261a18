import { JOB_KEYS, padded } from './layout';
import { linesOf, type OpenRow, RowLine } from './lines';
import type { BatchRecord } from './records/batches';
import { upgradeBatchRecord } from './records/migrations';
import type { RunFiles } from './run-files';
import { readRecord, type Store } from './store';

const CHUNK_DIGITS = 6;
const ROW_DIGITS = 5;

export function findBatchRecord(store: Store): Promise<BatchRecord | undefined> {
  return readRecord(store, JOB_KEYS.batchRecord, 2, upgradeBatchRecord);
}

/** The record, if it is this run's. */
export async function batchRecordOf({ store, id }: RunFiles): Promise<BatchRecord | undefined> {
  const record = await findBatchRecord(store);
  return record?.run === id ? record : undefined;
}

export async function hasOpenBatches(store: Store): Promise<boolean> {
  return Boolean((await findBatchRecord(store))?.open.length);
}

/** Users' ids may repeat or be long, so a row goes by its place, in the 11 characters that Bedrock asks for. */
function batchIdOf({ chunk, row }: OpenRow): string {
  return padded(chunk) + String(row).padStart(ROW_DIGITS, '0');
}

/** A call's id in its batch. With savings, a row may be in several of a batch's calls, so those go by their number. */
export function callIdOf(first: OpenRow, number: number | undefined): string {
  return number === undefined ? batchIdOf(first) : `c${String(number).padStart(CHUNK_DIGITS + ROW_DIGITS - 1, '0')}`;
}

/** The rows of one call. They are copied, as their own lines would keep whole chunks in memory. */
export function batchRowLines(rows: OpenRow[], call: string): Buffer {
  const lineOf = (row: OpenRow): string => {
    const { line, history, earlier, trial } = row;
    const id = batchIdOf(row);
    return RowLine.format(
      line.key,
      { id, call: call === id ? undefined : call, trial, history, earlier },
      line.request,
    );
  };
  return Buffer.from(rows.map(lineOf).join(''));
}

/** The rows of each of a batch's calls, by its id. */
export async function readBatchCalls(store: Store, batch: string): Promise<Map<string, OpenRow[]>> {
  const calls = new Map<string, OpenRow[]>();
  for (const line of linesOf(await store.read(JOB_KEYS.batch(batch, 'rows')), RowLine)) {
    const { id, call = id, trial, history, earlier } = line.facts;
    const row = {
      chunk: Number(id.slice(0, CHUNK_DIGITS)),
      row: Number(id.slice(CHUNK_DIGITS)),
      line,
      trial,
      history,
      earlier,
    };
    calls.set(call, [...(calls.get(call) ?? []), row]);
  }
  return calls;
}
