import { posix } from 'node:path';
import { idsIn } from '../../results/remove-rows';
import { IdLine, linesOf, RowLine } from '../../storage/lines';
import { KEY_BYTES, NO_REQUEST } from '../prepare/key-index';
import type { StoredRun, Target } from './target';

export interface ChunkIds {
  readonly chunk: number;
  /** Undefined where nothing records them. */
  readonly lines?: IdLine['ids'][];
  /** Where there are none, the rows' numbers. */
  readonly numbers?: IdLine['ids'][];
  /** Unset for a run of release 0.1.0, whose ids are found in its rows or, once those are gone, in its results. */
  readonly areStored?: boolean;
}

/** The ids of a run's rows, chunk by chunk. */
export async function* chunkIds(target: Target, run: StoredRun): AsyncIterable<ChunkIds> {
  const { store, keys } = run.files;
  const sizes = run.prepared?.chunks.map(({ rows }) => rows) ?? [];
  // A run that was killed while it was being split has chunks that no record counts.
  const listed = await Promise.all((['ids', 'rows', 'keys'] as const).map((name) => store.list(keys.folder(name))));
  const count = listed.flat().reduce((most, { key }) => Math.max(most, Number(posix.basename(key)) + 1), sizes.length);
  let inResults: string[] | undefined;
  for (let chunk = 0, start = 0; chunk < count; start += sizes[chunk++] ?? 0) {
    const stored = await store.read(keys.chunk('ids', chunk));
    const rows = stored ? undefined : await store.read(keys.chunk('rows', chunk));
    if (stored) yield { chunk, lines: linesOf(stored, IdLine).map(({ ids }) => ids), areStored: true };
    else if (rows) yield { chunk, lines: linesOf(rows, RowLine).map(({ facts }) => [facts.id]) };
    else {
      inResults ??= await idsInResults(target, run);
      const ids = inResults.length === run.prepared?.rows ? inResults : undefined;
      const length = sizes[chunk] ?? 0;
      yield ids
        ? { chunk, lines: ids.slice(start, start + length).map((id) => [id]) }
        : { chunk, numbers: Array.from({ length }, (_, row) => [String(start + row + 1)]) };
    }
  }
}

/** The key of each row's answer. An unreadable row has none. */
export async function chunkKeys(
  { files, prepared }: StoredRun,
  chunk: number,
): Promise<(row: number) => string | undefined> {
  const keys = await files.store.read(files.keys.chunk('keys', chunk));
  if (keys?.length !== (prepared?.chunks[chunk]?.rows ?? 0) * KEY_BYTES) {
    // On this machine, 0.1.0 kept only the keys of the answers that a run bought.
    const answers = new Map((await files.readAnswers('answers', chunk)).map(({ row, key }) => [row, key]));
    return (row) => answers.get(row);
  }
  return (row) => {
    const key = keys.toString('hex', row * KEY_BYTES, (row + 1) * KEY_BYTES);
    return key.startsWith(NO_REQUEST) ? undefined : key;
  };
}

async function idsInResults({ store, open }: Target, { files, request }: StoredRun): Promise<string[]> {
  const ids: string[] = [];
  for (const { key } of request ? await store.list(files.keys.results(request)) : [])
    for await (const id of idsIn(await open(key))) ids.push(id);
  return ids;
}
