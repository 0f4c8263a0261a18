import { listNames } from '../json';

/** Which columns a read is for. Names match despite letter case and stray spaces. */
export interface ColumnOptions {
  /** The columns that the dataset must have. Left out, JSON rows are plain `JSON.parse` results. */
  readonly columns?: string[];
  /** Those of `columns` that are null where a JSON row lacks them, or a document has no text. */
  readonly nullableColumns?: string[];
  /** Columns to deliver if the file has them. Where it does not, they are absent from the row's values. */
  readonly optionalColumns?: string[];
  /** Delivers every column too, under the file's own name for it. A document's text is read only if it is named. */
  readonly allColumns?: boolean;
}

export interface ColumnInfo {
  readonly name: string;
  /** Undefined where each value has a type of its own, as in JSON and workbooks. `json` is a list, map or struct. */
  readonly type?:
    | 'string'
    | 'integer'
    | 'number'
    | 'decimal'
    | 'boolean'
    | 'date'
    | 'time'
    | 'timestamp'
    | 'binary'
    | 'json';
}

/** Every JSON row without an `id` asks for those of all its fields. */
const looseNames = new Map<string, string>();
const MAX_REMEMBERED = { names: 10_000, length: 200 };

/** A name without the letter case and stray spaces that people do not notice. */
export function looseName(name: string): string {
  let loose = looseNames.get(name);
  if (loose !== undefined) return loose;
  loose = name.normalize().trim().replace(/\s+/g, ' ').toLowerCase();
  if (looseNames.size < MAX_REMEMBERED.names && name.length < MAX_REMEMBERED.length) looseNames.set(name, loose);
  return loose;
}

/** The names that could mean `column`. An exact spelling rules out the loose ones. */
export function namesFor(column: string, names: string[]): string[] {
  const exact = names.filter((name) => name === column);
  if (exact.length > 0) return exact;
  const loose = looseName(column);
  return names.filter((name) => looseName(name) === loose);
}

/** Says why `names` cannot supply `columns`, or returns undefined if they can. */
export function columnError(columns: string[], names: string[], noun: 'column' | 'field'): string | undefined {
  const missing = columns.filter((column) => namesFor(column, names).length === 0);
  if (missing.length > 0) {
    const found = names.filter((name) => name.trim() !== '');
    const fix = bracketHint(missing, found) ?? `Correct the name, or add the ${noun}.`;
    return `There is no ${noun} ${listNames(missing)}. The ${noun}s are: ${listNames(found) || 'none'}. ${fix}`;
  }
  const repeated = columns.filter((column) => namesFor(column, names).length > 1);
  if (repeated.length > 0) return `More than one ${noun} is named ${listNames(repeated)}. Rename all but one.`;
  return undefined;
}

/** Maps each column that is asked for, and that exactly one of `names` means, to that name. */
export function matchColumns(
  { columns = [], optionalColumns = [] }: ColumnOptions,
  names: string[],
): Map<string, string> {
  const matches = new Map<string, string>();
  for (const column of [...columns, ...optionalColumns]) {
    const [name, ...others] = namesFor(column, names);
    if (name !== undefined && others.length === 0) matches.set(column, name);
  }
  return matches;
}

/** Liquid reads `{{ user.name }}` as a field of `user`, which surprises the owner of a column "user.name". */
function bracketHint(missing: string[], names: string[]): string | undefined {
  const meant = names.find((name) => missing.some((column) => looseName(name).startsWith(`${looseName(column)}.`)));
  return meant && `In a template, write a name that has a dot as {{ [${JSON.stringify(meant)}] }}.`;
}
