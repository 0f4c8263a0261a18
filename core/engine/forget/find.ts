import pMap, { pMapIterable } from 'p-map';
import { isObject, type JsonObject, mapValues, objectsIn } from '../../json';
import { isOpenAiLine } from '../../results/read-back';
import { FORGOTTEN_ID } from '../../results/result-file';
import { chunkIds, chunkKeys } from './chunk-ids';
import { isChosen, isNumbered, type Match, meaningOf, namingOf } from './meaning';
import { type StoredRun, storedRuns, type Target } from './target';

/** Few, as a run of 0.1.0 may have to be read from its results. */
const RUNS_AT_ONCE = 4;

/** The ids to look for in a target. */
export interface Wanted {
  /** Those that the user gave, if the target is one that they named, and the runs whose ids they are. */
  readonly given: ReadonlySet<string>;
  readonly runs?: string[];
  /** Set where results tell the answers of 0.1.0 apart, so that their numbers need not. */
  readonly hasResults: boolean;
  /** The roots of the jobs that it reads and that are within reach. Their rows are erased by naming them. */
  readonly reads: string[];
  /** Those that are erased from the job with this root, from the run that `reader` read. */
  from(root: string, run: string | undefined, reader: StoredRun): ReadonlySet<string>;
}

/** What a run holds of the wanted rows. */
export interface Found extends StoredRun {
  /** By chunk, the places of the rows to erase. */
  readonly places: Map<number, Set<number>>;
  /** Those rows' ids, and the given ids that name them in this run. */
  readonly ids: Set<string>;
  readonly matched: Set<string>;
  /** How many of its rows were forgotten before. */
  forgotten: number;
  /** Its variables without the wanted rows, where they held any. */
  variables?: JsonObject;
  /** Set where nothing says which rows its answers belong to. */
  lacksIds: boolean;
}

export interface Findings {
  /** Newest first. */
  readonly found: Found[];
  /** The keys of the named rows' answers. */
  readonly keys: ReadonlySet<string>;
  /** The given ids that may mean several rows, each with the reason. Nothing is erased for them. */
  readonly ambiguous: Map<string, string>;
  /** The runs that name their rows in another way, and in which a named row could not be traced. */
  readonly untracedRuns: string[];
}

interface Place {
  readonly chunk: number;
  readonly row: number;
  readonly id: string;
}

interface Candidate extends Match {
  readonly run: Found;
  readonly given: string;
  /** Absent for a row in a variable. */
  readonly place?: Place;
}

/** It only reads. */
export async function findRows(target: Target, wanted: Wanted): Promise<Findings> {
  const found: Found[] = [];
  const candidates = new Map([...wanted.given].map((id) => [id, [] as Candidate[]]));
  const scan = (run: StoredRun) => scanRun(target, run, wanted);
  for await (const [run, own] of pMapIterable(storedRuns(target.store), scan, { concurrency: RUNS_AT_ONCE })) {
    found.push(run);
    for (const candidate of own) candidates.get(candidate.given)?.push(candidate);
  }

  const ambiguous = new Map<string, string>();
  const meant: Candidate[] = [];
  for (const [id, matches] of candidates) {
    const meaning = meaningOf(id, matches, found, wanted.runs);
    if (typeof meaning === 'string') ambiguous.set(id, meaning);
    else meant.push(...meaning);
  }
  for (const { run, given, place } of meant) {
    run.matched.add(given);
    if (place) add(run, place);
  }
  const named = meant.filter(({ place }) => place);
  const untracedRuns: string[] = [];
  const complete = async (run: Found): Promise<void> => {
    const inVariables = meant.filter((each) => each.run === run && !each.place).map(({ given }) => given);
    await findByVariables(target, run, wanted, new Set(inVariables));
    if (!(await findByKeys(target, run, named))) untracedRuns.push(run.files.id);
  };
  await pMap(found, complete, { concurrency: RUNS_AT_ONCE });
  const keys = new Set(named.flatMap(({ key }) => key ?? []));
  return { found, keys, ambiguous, untracedRuns: untracedRuns.sort().reverse() };
}

/** Finds the rows that were made from an earlier job's erased ones, and wherever a given id occurs. */
async function scanRun(target: Target, stored: StoredRun, wanted: Wanted): Promise<[Found, Candidate[]]> {
  const run: Found = {
    ...stored,
    places: new Map(),
    ids: new Set(),
    matched: new Set(),
    forgotten: 0,
    lacksIds: false,
  };
  const { sources, prepared } = run;
  const candidates: Candidate[] = [];
  const earlier = sources.rows === undefined ? undefined : wanted.from(sources.rows, run.sourceRun, run);
  const countsRows =
    isNumbered(run) && !prepared?.spec.sample && (wanted.runs ? isChosen(run, wanted.runs) : !wanted.hasResults);
  for await (const { chunk, lines, numbers } of chunkIds(target, run)) {
    run.lacksIds ||= !lines;
    let keyOf: Awaited<ReturnType<typeof chunkKeys>> | undefined;
    for (const [row, [id, ...members]] of (lines ?? (countsRows ? numbers : undefined))?.entries() ?? []) {
      if (id === FORGOTTEN_ID) run.forgotten++;
      const rowIds = members.length > 0 ? members : [id];
      if (rowIds.some((each) => earlier?.has(each))) add(run, { chunk, row, id });
      for (const given of new Set([id, ...members].filter((each) => wanted.given.has(each)))) {
        keyOf ??= await chunkKeys(run, chunk);
        const kind = rowIds.includes(given) ? 'row' : 'other';
        candidates.push({ run, given, kind, key: keyOf(row), place: { chunk, row, id } });
      }
    }
  }
  for (const [name, value] of Object.entries(prepared?.spec.variables ?? {}))
    for (const given of wanted.reads.includes(sources.variables[name] as string) ? [] : rowsIn(value).map(idOf))
      if (wanted.given.has(given)) candidates.push({ run, given, kind: 'other' });
  return [run, candidates];
}

/**
 * Finds the named rows under the ids that they have in this run, by their answers' keys. Under the same naming, a row
 * with the same key and another id is another row. Returns whether every named row is accounted for.
 */
async function findByKeys(target: Target, run: Found, named: Candidate[]): Promise<boolean> {
  const naming = namingOf(run);
  const direct = new Set(named.filter((each) => namingOf(each.run) === naming).map(({ given }) => given));
  const others = named.filter(({ given }) => !direct.has(given));
  if (others.length === 0 || run.lacksIds) return true;
  const keys = new Set(others.flatMap(({ key }) => key ?? []));
  const seen = new Set<string | undefined>();
  let hasRows = false;
  for await (const { chunk, lines = [] } of chunkIds(target, run)) {
    const keyOf = await chunkKeys(run, chunk);
    for (const [row, [id]] of lines.entries()) {
      hasRows ||= id !== FORGOTTEN_ID;
      if (!keys.has(keyOf(row) as string)) continue;
      seen.add(keyOf(row));
      if (id !== FORGOTTEN_ID) add(run, { chunk, row, id });
    }
  }
  const traced = new Set(others.filter(({ key }) => seen.has(key)).map(({ given }) => given));
  return !hasRows || others.every(({ given }) => traced.has(given));
}

/** A variable from `latestResultsOf`, or one that stands in for it, holds every result of another job's run. */
async function findByVariables(target: Target, run: Found, wanted: Wanted, given: Set<string>): Promise<void> {
  const { prepared, sources } = run;
  let hasChanged = false;
  const variables = mapValues(prepared?.spec.variables ?? {}, (value, name) => {
    if (!isObject(value) || rowsIn(value).length === 0) return value;
    const root = sources.variables[name] as string;
    const ids = wanted.reads.includes(root) ? wanted.from(root, String(value.run), run) : given;
    const rows = rowsIn(value).filter((row) => !ids.has(idOf(row)));
    if (rows.length === rowsIn(value).length) return value;
    hasChanged = true;
    return { ...value, rows };
  });
  if (!hasChanged) return;
  run.variables = variables;
  // Any prompt of the run may quote a variable.
  for await (const { chunk, lines = [] } of chunkIds(target, run))
    for (const [row, [id]] of lines.entries()) if (id !== FORGOTTEN_ID) add(run, { chunk, row, id });
  // The one row of a job with no dataset has a known id.
  if (run.lacksIds && prepared?.rows === 1) run.ids.add('1');
}

function add({ places, ids }: Found, { chunk, row, id }: Place): void {
  places.set(chunk, (places.get(chunk) ?? new Set<number>()).add(row));
  ids.add(id);
}

function rowsIn(variable: unknown): JsonObject[] {
  return isObject(variable) && Array.isArray(variable.rows) ? objectsIn(variable.rows) : [];
}

function idOf(row: JsonObject): string {
  return String(isOpenAiLine(row) ? row.custom_id : row.id);
}
