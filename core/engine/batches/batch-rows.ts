import { linesOf, RowLine } from '../../storage/lines';
import { BATCHES_PREFIX } from '../../storage/records/batches';
import { padded } from '../../storage/run-files';
import type { Store } from '../../storage/store';
import type { OpenRow } from '../work/open-rows';

const CHUNK_DIGITS = 6;
const ROW_DIGITS = 5;

/** Users' ids may repeat or be long, so a row goes by its place, in the 11 characters that Bedrock asks for. */
export function idOf({ chunk, row }: Pick<OpenRow, 'chunk' | 'row'>): string {
  return padded(chunk) + String(row).padStart(ROW_DIGITS, '0');
}

/** A copy, as the row's own line would keep its whole chunk in memory. */
export function batchRowLine(row: OpenRow): Buffer {
  return Buffer.from(RowLine.format(row.line.key, { id: idOf(row) }, row.line.request));
}

export function writeBatchRows(store: Store, name: string, lines: Buffer[]): Promise<void> {
  return store.write(`${BATCHES_PREFIX}${name}/rows`, Buffer.concat(lines));
}

export async function readBatchRows(store: Store, name: string): Promise<OpenRow[]> {
  return linesOf(await store.read(`${BATCHES_PREFIX}${name}/rows`), RowLine).map((line) => {
    const { id } = line.facts;
    return { chunk: Number(id.slice(0, CHUNK_DIGITS)), row: Number(id.slice(CHUNK_DIGITS)), line };
  });
}

export function removeBatchRows(store: Store, name: string): Promise<void> {
  return store.remove(`${BATCHES_PREFIX}${name}/`);
}
