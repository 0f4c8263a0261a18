import { pMapIterable } from 'p-map';
import { Journal } from '../../storage/journal';
import { padded } from '../../storage/layout';
import type { AnswerLine } from '../../storage/lines';
import { type Chunk, type PreparedRun, type ReuseCursor, settledAhead } from '../../storage/records/prepared';
import { RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import type { Store } from '../../storage/store';
import type { KeyIndex } from './key-index';

const BUFFER_BYTES = 64 * 2 ** 20;

/** An earlier run's answer, and the row of this run that it belongs to. */
interface Match {
  readonly row: number;
  readonly answer: AnswerLine;
}

/**
 * Searches earlier runs for the answers of the rows in `index`, wherever those rows have moved, and marks them in
 * `found`, which has a byte per row. It yields once per earlier chunk, with the cursor moved past it.
 */
export async function* findAnswers(
  store: Store,
  index: KeyIndex,
  cursor: ReuseCursor,
  found: Uint8Array,
): AsyncIterable<Match[]> {
  const isWanted = (row: number): boolean => found[row] === 0;
  for (; cursor.runs.length > 0; cursor.runs.shift(), cursor.chunk = 0) {
    const earlier = new RunFiles(store, cursor.runs[0] as string);
    for await (const { chunk, keys } of keyFilesOf(earlier, cursor.chunk)) {
      cursor.chunk = chunk + 1;
      const matches: Match[] = [];
      // The key file says whether the chunk's answers are worth reading.
      for (const answer of keys && index.hasAny(keys, isWanted) ? await earlier.readAllAnswers(chunk) : []) {
        const row = index.find(answer.key);
        if (!isWanted(row) || answer.boughtAt < cursor.boughtSince) continue;
        found[row] = 1;
        matches.push({ row, answer });
      }
      yield matches;
    }
  }
}

async function* keyFilesOf(run: RunFiles, firstChunk: number): AsyncIterable<{ chunk: number; keys?: Buffer }> {
  // Reading this first refuses a format that this release does not know.
  const prepared = await run.findPrepared();
  if (prepared?.stage !== 'ready') return;
  const read = async (chunk: number) => ({ chunk, keys: await run.store.read(run.keys.chunk('keys', chunk)) });
  yield* pMapIterable([...prepared.chunks.keys()].slice(firstChunk), read, { concurrency: STORE_CONCURRENCY });
}

/** Copies earlier runs' answers to the chunks whose rows they now belong to, until it is done or must pause. */
export async function copyAnswers(
  files: RunFiles,
  prepared: PreparedRun,
  index: KeyIndex,
  shouldPause: () => boolean,
): Promise<void> {
  const { store, keys } = files;
  const cursor = prepared.reuse as ReuseCursor;
  const found = (cursor.parts > 0 && (await store.read(keys.foundRows(cursor.parts)))) || Buffer.alloc(prepared.rows);
  const placeOf = rowPlaces(prepared);
  const journal = new Journal(files);
  // Numbered, so that a step that is taken again after a kill replaces its parts.
  const flush = (): Promise<void> => journal.flush(padded(cursor.parts++));

  for await (const matches of findAnswers(store, index, cursor, found)) {
    for (const { row, answer } of matches) {
      const place = placeOf(row);
      (prepared.chunks[place.chunk] as Chunk).reused++;
      prepared.oldestAnswer = Math.min(prepared.oldestAnswer ?? answer.boughtAt, answer.boughtAt);
      journal.append('reused', place.chunk, answer.movedTo(place.row));
    }
    if (journal.bytes > BUFFER_BYTES) await flush();
    if (settledAhead(prepared) === prepared.rows) break;
    if (!shouldPause()) continue;
    await flush();
    return store.write(keys.foundRows(cursor.parts), found);
  }
  await flush();
  prepared.stage = 'ready';
  prepared.reuse = undefined;
}

/** From a row's number in the dataset to its chunk and its place there. */
function rowPlaces({ rows, chunks }: PreparedRun): (row: number) => { chunk: number; row: number } {
  const chunkOfRow = new Uint32Array(rows);
  const firstRows: number[] = [];
  let first = 0;
  for (const [chunk, { rows: count }] of chunks.entries()) {
    firstRows.push(first);
    chunkOfRow.fill(chunk, first, first + count);
    first += count;
  }
  return (row) => {
    const chunk = chunkOfRow[row] as number;
    return { chunk, row: row - (firstRows[chunk] as number) };
  };
}
