// An id may be a row's own, its number, or a group's key, and runs may differ in how they name their rows.

import type { StoredRun } from './target';

const ALL_RUNS = 'all';

export function isNumber(id: string): boolean {
  return /^\d+$/.test(id);
}

/** A place where a given id occurs. `other` is the key of a group, or a row in a variable. */
export interface Match {
  readonly run: StoredRun;
  readonly kind: 'row' | 'other';
  /** Of the row's answer, where that is known. */
  readonly key?: string;
}

/** Two runs with the same naming mean the same row by an id. A number holds only in its run. */
export function namingOf(run: StoredRun): string {
  return isNumbered(run) ? `run ${run.files.id}` : `column ${run.prepared?.spec.idColumn || 'id'}`;
}

export function isNumbered({ prepared }: StoredRun): boolean {
  return (
    prepared !== undefined && !prepared.hasOwnIds && !prepared.spec.idColumn && prepared.spec.properties !== undefined
  );
}

/** The matches that an id means, or why that cannot be told. `chosen` are the runs by which the user named rows. */
export function meaningOf<Each extends Match>(
  id: string,
  matches: Each[],
  runs: StoredRun[],
  chosen?: string[],
): Each[] | string {
  const namings = chosen && new Set(runs.filter((run) => isChosen(run, chosen)).map(namingOf));
  const possible = matches.filter(({ run }) => namings?.has(namingOf(run)) ?? true);
  const rows = possible.filter(({ kind }) => kind === 'row');
  if (chosen) return rows.length > 0 ? rows : possible;

  const own = rows.filter(({ run }) => !isNumbered(run) || !isNumber(id));
  if (own.length > 0) return areOneRow(own) ? own : `it names different rows in ${runsOf(own)}`;
  if (rows.length > 0 && runs.some((run) => !isNumbered(run) && run.prepared?.stage === 'ready'))
    return `it is no row's own id, but is a row's number in ${runsOf(rows)}`;
  if (rows.length > 0) return areOneRow(rows) ? rows : `it is the number of different requests in ${runsOf(rows)}`;
  // The row of that number may have been forgotten a moment ago.
  return possible.length > 0 && isNumber(id)
    ? `it is no row's id, but is a group's key or is in a variable in ${runsOf(possible)}`
    : possible;
}

export function isChosen({ files }: StoredRun, chosen: string[]): boolean {
  return chosen.includes(files.id) || chosen.includes(ALL_RUNS);
}

/** The runs that are named, and that none of these is. */
export function unknownRuns(chosen: string[], known: string[]): string[] {
  return chosen.filter((id) => id !== ALL_RUNS && !known.includes(id));
}

/** Whether every naming has a request in common with the first. */
function areOneRow(matches: Match[]): boolean {
  const namings = matches.map(({ run }) => namingOf(run));
  const keys = new Set(matches.filter((_, index) => namings[index] === namings[0]).map(({ key }) => key));
  const agreeing = namings.filter((_, index) => matches[index]?.key && keys.has(matches[index]?.key));
  return new Set([namings[0], ...agreeing]).size === new Set(namings).size;
}

function runsOf(matches: Match[]): string {
  return nameRuns(matches.map(({ run }) => run.files.id));
}

/** They come newest first. */
export function nameRuns(ids: string[]): string {
  const [newest, ...older] = new Set(ids);
  const more = older.length > 4 ? ` and ${older.length - 4} older ones` : '';
  return `${older.length > 0 ? 'runs' : 'run'} ${[newest, ...older.slice(0, 4)].join(', ')}${more}`;
}
