import { pMapIterable } from 'p-map';
import { isObject, type JsonObject, objectsIn } from '../../json';
import { isOpenAiLine } from '../../results/read-back';
import { FORGOTTEN_ID } from '../../results/result-file';
import { chunkIds } from './chunk-ids';
import { type StoredRun, storedRuns, type Target } from './target';

/** Few, as a run of 0.1.0 may have to be read from its results. */
const RUNS_AT_ONCE = 4;

/** The ids to look for in a target. */
export interface Wanted {
  /** Those that the user gave, if the target is one that they named. */
  readonly given: ReadonlySet<string>;
  /** Those that are erased from the job with this root: from that run, or else from any. */
  from(root: string, run?: string): ReadonlySet<string>;
}

/** What a run holds of the wanted rows. */
export interface Found extends StoredRun {
  /** By chunk, the places of the rows to erase. */
  readonly places: Map<number, Set<number>>;
  /** Those rows' ids, and the wanted ids that led to them. */
  readonly ids: Set<string>;
  readonly matched: Set<string>;
  /** How many of its rows are forgotten once these are. */
  readonly forgotten: number;
  /** Its variables without the wanted rows, where they held any. */
  readonly variables?: JsonObject;
  /** Set where nothing says which rows its answers belong to. */
  readonly lacksIds: boolean;
}

/** It only reads. */
export async function findRows(target: Target, wanted: Wanted): Promise<Found[]> {
  const found: Found[] = [];
  const find = (run: StoredRun): Promise<Found> => findInRun(target, run, wanted);
  for await (const each of pMapIterable(storedRuns(target.store), find, { concurrency: RUNS_AT_ONCE }))
    found.push(each);
  return found;
}

async function findInRun(target: Target, run: StoredRun, wanted: Wanted): Promise<Found> {
  const [places, ids, matched] = [new Map<number, Set<number>>(), new Set<string>(), new Set<string>()];
  const variables = withoutWantedRows(run, wanted, matched);
  const earlier = run.sources.rows === undefined ? undefined : wanted.from(run.sources.rows, run.sourceRun);
  let [forgotten, lacksIds] = [0, false];
  for await (const { chunk, lines } of chunkIds(target, run)) {
    lacksIds ||= !lines;
    for (const [row, [id, ...members]] of lines?.entries() ?? []) {
      const hits = [
        ...[id, ...members].filter((each) => wanted.given.has(each)),
        ...(members.length > 0 ? members : [id]).filter((each) => earlier?.has(each)),
      ];
      // Any prompt of the run may quote a variable.
      const isErased = id !== FORGOTTEN_ID && (hits.length > 0 || variables !== undefined);
      if (isErased || id === FORGOTTEN_ID) forgotten++;
      if (!isErased) continue;
      places.set(chunk, (places.get(chunk) ?? new Set<number>()).add(row));
      ids.add(id);
      for (const hit of hits) matched.add(hit);
    }
  }
  // The one row of a job with no dataset has a known id.
  if (variables && lacksIds && run.prepared?.rows === 1) ids.add('1');
  return { ...run, places, ids, matched, forgotten, variables, lacksIds };
}

/** A variable from `latestResultsOf`, or one that stands in for it, holds every result of another job's run. */
function withoutWantedRows(
  { prepared, sources }: StoredRun,
  wanted: Wanted,
  matched: Set<string>,
): JsonObject | undefined {
  const variables = { ...prepared?.spec.variables };
  for (const [name, value] of Object.entries(variables)) {
    if (!isObject(value) || !Array.isArray(value.rows)) continue;
    const root = sources.variables[name];
    const earlier = root === undefined ? undefined : wanted.from(root, String(value.run));
    const rows = objectsIn(value.rows).filter((row) => {
      const id = String(isOpenAiLine(row) ? row.custom_id : row.id);
      const isWanted = wanted.given.has(id) || earlier?.has(id);
      if (isWanted) matched.add(id);
      return !isWanted;
    });
    variables[name] = { ...value, rows };
  }
  return matched.size > 0 ? variables : undefined;
}
