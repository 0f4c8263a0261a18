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
export function batchIdOf({ chunk, row }: OpenRow): string {
  return padded(chunk) + String(row).padStart(ROW_DIGITS, '0');
}

/** A copy, as the row's own line would keep its whole chunk in memory. */
export function batchRowLine(row: OpenRow): Buffer {
  return Buffer.from(
    RowLine.format(row.line.key, { id: batchIdOf(row), history: row.history, earlier: row.earlier }, row.line.request),
  );
}

export async function readBatchRows(store: Store, batch: string): Promise<OpenRow[]> {
  return linesOf(await store.read(JOB_KEYS.batch(batch, 'rows')), RowLine).map((line) => {
    const { id, history, earlier } = line.facts;
    return { chunk: Number(id.slice(0, CHUNK_DIGITS)), row: Number(id.slice(CHUNK_DIGITS)), line, history, earlier };
  });
}
