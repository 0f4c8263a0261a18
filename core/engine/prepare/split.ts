import { hash } from 'node:crypto';
import { pMapIterable } from 'p-map';
import type { Dataset } from '../../datasets/dataset';
import type { JsonObject } from '../../json';
import type { Budget } from '../../providers/prices/spend';
import { outputCapOf } from '../../providers/prices/worst-case';
import { attachedBytes } from '../../request/media';
import type { ChatRequest } from '../../request/schema';
import { ledgerKeys } from '../../storage/ledger-key';
import { IdLine, LineBuffer, RowLine } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import { type RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import { checkAllRows, checkRow, sharesAnswers } from './check-rows';
import { SeenColumns } from './columns';
import { KeyIndex, NO_REQUEST } from './key-index';
import { requestMaker } from './requests';
import { RowIds } from './row-ids';
import { carriedOf, preparedRows } from './rows';

const CHUNK_ROWS = 5000;
/** A chunk's rows and answers must fit in memory together, several times over. */
const CHUNK_BYTES = 48 * 2 ** 20;
/** Splitting can pause only between chunks, and must read every attached file. */
const CHUNK_FILE_BYTES = 2 ** 29;
/** Counted apart, so that they seldom move a chunk's end, on which a run's fingerprint depends. */
const CHUNK_INPUT_BYTES = 24 * 2 ** 20;
const ROW_WEIGHT = 4;
const BYTES_PER_TOKEN = 4;
const BYTES_PER_LOGPROB = 80;
const TOKENS_WITHOUT_CAP = 4096;

export interface SplitOptions {
  /** Every limit that the run is under, so that a request that none could hold for is refused now. */
  readonly budget: Budget;
  readonly shouldPause: () => boolean;
}

/** The keys of the rows that are in chunks so far. */
export async function loadIndex({ store, keys }: RunFiles, { chunks }: PreparedRun): Promise<KeyIndex> {
  const index = new KeyIndex();
  const read = async (chunk: number) => (await store.read(keys.chunk('keys', chunk))) as Buffer;
  for await (const keyFile of pMapIterable(chunks.keys(), read, { concurrency: STORE_CONCURRENCY }))
    index.addAll(keyFile);
  return index;
}

/** Checks every row and stores the dataset as chunks, going on from where `prepared` stands. It spends nothing. */
export async function splitIntoChunks(
  files: RunFiles,
  prepared: PreparedRun,
  index: KeyIndex,
  dataset: Dataset | undefined,
  options: SplitOptions,
): Promise<void> {
  const { spec } = prepared;
  const maker = requestMaker(spec);
  const keyOf = ledgerKeys(spec.endpoint, spec.revision);
  prepared.shared = maker.shared;
  const columns = new SeenColumns(prepared, maker);
  if (dataset) prepared.shape.inputs = maker.inputs;
  const uncarried = maker.inputs.filter((name) => !spec.carry?.includes(name));
  // Attached bytes are not stored a second time, and would not come back as bytes.
  const inputText = (values: JsonObject): string =>
    maker.attachedRequestOf && maker.promptColumns.some((name) => holdsBytes(values[name]))
      ? ''
      : JSON.stringify(carriedOf(values, uncarried));
  const idsKey = (): string => files.keys.rowIds(prepared.chunks.length);
  const ids = new RowIds(prepared.rows > 0 ? await files.store.read(idsKey()) : undefined);
  let lines = new LineBuffer();
  let idLines = '';
  let answerBytes = 0;
  let fileBytes = 0;
  let inputBytes = 0;
  let writing: Promise<unknown> = Promise.resolve();

  const closeChunk = async (): Promise<void> => {
    const chunk = prepared.chunks.length;
    const keys = index.keysFrom(prepared.rows);
    const text = lines.content;
    prepared.chunks.push({ rows: index.size - prepared.rows, reused: 0 });
    prepared.rows = index.size;
    prepared.fingerprint = hash('sha256', Buffer.concat([Buffer.from(prepared.fingerprint), keys])).slice(0, 32);
    lines = new LineBuffer(2 * text.length);
    answerBytes = 0;
    fileBytes = 0;
    inputBytes = 0;
    // One chunk is written while the next is read. Its error surfaces at the next await.
    await writing;
    writing = Promise.all([
      files.store.write(files.keys.chunk('rows', chunk), text),
      files.store.write(files.keys.chunk('keys', chunk), keys),
      files.store.write(files.keys.chunk('ids', chunk), idLines),
    ]);
    idLines = '';
    writing.catch(() => {});
  };

  try {
    for await (const rows of preparedRows(spec, maker, dataset, { start: prepared.rows, columns })) {
      for (const row of rows) {
        const { facts, rendered } = row;
        const error = checkRow(prepared, row, options.budget) ?? ids.check(row);
        if (error) throw error;
        const key = index.add(rendered ? keyOf(rendered.request) : NO_REQUEST);
        const isDuplicate = rendered && index.isRepeat(index.size - 1) && sharesAnswers(spec, rendered.request);
        if (isDuplicate) prepared.duplicates = (prepared.duplicates ?? 0) + 1;
        const input = row.values ? inputText(row.values) : '';
        lines.append(
          RowLine.format(
            key,
            isDuplicate ? { ...facts, isDuplicate } : facts,
            rendered ? JSON.stringify(rendered.own) : '',
            input,
          ),
        );
        idLines += IdLine.format(facts.id, row.members);
        if (input) inputBytes += Buffer.byteLength(input) + 1;
        answerBytes += rendered ? longestAnswer(rendered.request) : 0;
        fileBytes += rendered ? attachedBytes(rendered.request) : 0;
        const hasRoom =
          index.size - prepared.rows < CHUNK_ROWS &&
          (lines.bytes - inputBytes) * ROW_WEIGHT + answerBytes < CHUNK_BYTES;
        if (hasRoom && fileBytes < CHUNK_FILE_BYTES && inputBytes < CHUNK_INPUT_BYTES) continue;
        await closeChunk();
        if (options.shouldPause()) return await files.store.write(idsKey(), ids.content);
      }
    }
    if (lines.bytes > 0) await closeChunk();
  } finally {
    await writing;
  }
  const error = checkAllRows(prepared) ?? columns.finish();
  if (error) throw error;
  prepared.stage = 'reusing';
}

function holdsBytes(value: unknown): boolean {
  return value instanceof Uint8Array || (typeof value === 'object' && Object.values(value ?? {}).some(holdsBytes));
}

function longestAnswer(request: ChatRequest): number {
  const perToken = BYTES_PER_TOKEN + (request.logprobs ? BYTES_PER_LOGPROB * (1 + (request.top_logprobs ?? 0)) : 0);
  return (outputCapOf(request) ?? TOKENS_WITHOUT_CAP * (request.n ?? 1)) * perToken;
}
