import { Catalog } from '../../storage/catalog';
import { Journal } from '../../storage/journal';
import { EARLIER_RUNS, padded } from '../../storage/layout';
import { FailureLine } from '../../storage/lines';
import { type Chunk, type PreparedRun, type ReuseCursor, settledAhead } from '../../storage/records/prepared';
import type { RunFiles } from '../../storage/run-files';
import type { KeyIndex } from './key-index';
import type { RowRequests } from './other-caps';
import { FOUND, Search } from './search';

export const BUFFER_BYTES = 64 * 2 ** 20;

/**
 * Copies earlier runs' answers and failures to the chunks whose rows they now belong to, until it must pause.
 * Once it is done, it returns what it found for each row.
 */
export async function copyAnswers(
  files: RunFiles,
  prepared: PreparedRun,
  index: KeyIndex,
  shouldPause: () => boolean,
): Promise<Uint8Array | undefined> {
  const { store, keys } = files;
  const cursor = prepared.reuse as ReuseCursor;
  const found = (cursor.parts > 0 && (await store.read(keys.foundRows(cursor.parts)))) || Buffer.alloc(prepared.rows);
  const placeOf = rowPlaces(prepared);
  const journal = new Journal(files);
  // Numbered, so that a step that is taken again after a kill replaces its parts.
  const flush = (): Promise<void> => journal.flush(padded(cursor.parts++));

  const search = new Search(store, prepared, index, () => storedRequests(files, prepared), found);
  // A search that has paused no longer has its whole list of runs.
  const runsToKeep = cursor.parts === 0 && cursor.runs.length > 0 && [...cursor.runs];
  const catalog = cursor.runs.length > 0 ? await Catalog.open(store) : undefined;

  for await (const { answers, failures } of catalog ? search.run(cursor, catalog) : []) {
    for (const { row, answer, reply } of answers) {
      const place = placeOf(row);
      (prepared.chunks[place.chunk] as Chunk).reused++;
      prepared.oldestAnswer = Math.min(prepared.oldestAnswer ?? answer.boughtAt, answer.boughtAt);
      journal.append('reused', place.chunk, answer.movedTo(place.row, index.keyOf(row), reply));
    }
    for (const { row, failedTry } of failures) {
      const place = placeOf(row);
      prepared.failedBefore = (prepared.failedBefore ?? 0) + 1;
      journal.append(`failures/${EARLIER_RUNS}`, place.chunk, FailureLine.format({ ...failedTry, row: place.row }));
    }
    if (journal.bytes > BUFFER_BYTES) await flush();
    if (settledAhead(prepared) === prepared.rows) break;
    if (!shouldPause()) continue;
    await flush();
    await store.write(keys.foundRows(cursor.parts), found);
    return undefined;
  }
  await flush();
  if (runsToKeep) await catalog?.save(runsToKeep);
  if (prepared.failedBefore) prepared.notRetried = found.filter((each) => each === FOUND.lastFailure).length;
  prepared.stage = 'ready';
  prepared.reuse = undefined;
  return found;
}

async function* storedRequests(files: RunFiles, { chunks, shared }: PreparedRun): ReturnType<RowRequests> {
  for (const chunk of chunks.keys())
    yield (await files.readRows(chunk)).map(({ request }) =>
      request ? { ...JSON.parse(request), ...shared } : undefined,
    );
}

/** From a row's number in the dataset to its chunk and its place there. */
export function rowPlaces({ rows, chunks }: PreparedRun): (row: number) => { chunk: number; row: number } {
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
