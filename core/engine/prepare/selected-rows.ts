import type { RunSpec } from '../../contracts/run';
import { MEMBERS, templatesOf } from '../../contracts/templates';
import { type ColumnInfo, looseName, namesFor } from '../../datasets/columns';
import { groupedRows } from '../../datasets/groups';
import { type ReadOptions, readDataset } from '../../datasets/read';
import type { NumberedRow, Row, SourceFile } from '../../datasets/rows';
import { UserError } from '../../errors';
import { type JsonObject, listNames } from '../../json';
import type { Condition } from '../../request/templates/condition';
import { readResults } from '../../results/read-back';
import { isAboutRun } from '../../results/shape';
import type { LeftOut } from '../../storage/records/prepared';

export interface Selecting {
  /** How many of the selected rows to pass over. */
  readonly skip: number;
  /** Counts the rows that are left out. */
  readonly leftOut?: LeftOut;
  /** The ids of a batch of the dataset's rows. */
  idsOf(rows: NumberedRow[]): string[];
}

/** Whether a run's rows can differ from those of its dataset. */
export function selectsRows({ where, groupBy, sources }: RunSpec): boolean {
  return (where ?? groupBy ?? sources?.rows) !== undefined;
}

/** A dataset's rows, less an earlier job's failures and those that miss `where`, and grouped. */
export async function* selectedRows(
  spec: RunSpec,
  files: SourceFile[],
  options: ReadOptions,
  { skip, leftOut, idsOf }: Selecting,
): AsyncIterable<NumberedRow[]> {
  if (!selectsRows(spec)) return yield* numbered(readDataset(files, { ...options, skipRows: skip }), skip);
  if (spec.groupBy) return yield* groups(spec, spec.groupBy, files, options, { skip, leftOut, idsOf });
  let toSkip = skip;
  for await (const rows of filtered(spec, files, options, leftOut)) {
    yield rows.slice(toSkip);
    toSkip = Math.max(0, toSkip - rows.length);
  }
}

async function* numbered(batches: AsyncIterable<Row[]>, first = 0): AsyncIterable<NumberedRow[]> {
  let number = first;
  for await (const rows of batches) yield rows.map((row) => ({ row, number: number++ }));
}

async function* filtered(
  spec: RunSpec,
  files: SourceFile[],
  options: ReadOptions,
  leftOut: LeftOut = { unanswered: 0, filtered: 0 },
): AsyncIterable<NumberedRow[]> {
  const { where } = templatesOf(spec, spec.variables);
  const isResults = spec.sources?.rows !== undefined;
  const { onColumn, lacks } = watchColumns(options.onColumn);
  let hasRows = false;
  for await (const rows of numbered((isResults ? readResults : readDataset)(files, { ...options, onColumn }))) {
    const kept: NumberedRow[] = [];
    for (const each of rows) {
      const { row } = each;
      if ('error' in row) kept.push(each);
      else if (isResults && /^(failed|skipped)$/.test(String(row.values.status))) leftOut.unanswered++;
      else {
        const tested = test(where, isResults ? asAnswered(each, row) : each, spec.variables);
        if (tested) kept.push(tested);
        else leftOut.filtered++;
      }
    }
    hasRows ||= kept.length > 0;
    yield kept;
  }
  // A misspelt name must not pass for a day on which no row matched.
  const unknown = where?.variables.filter((name) => lacks(name) && !Object.hasOwn(spec.variables ?? {}, name)) ?? [];
  if (hasRows || leftOut.filtered === 0 || unknown.length === 0) return;
  throw new UserError(
    `No row has the field ${listNames(unknown)}, so none meets where; correct the name, or put quotes around a text`,
    { code: 'invalid_rows' },
  );
}

/** An unchanged answer must make an unchanged row, or its group would be bought again. */
function asAnswered({ number }: NumberedRow, row: Row & { values: JsonObject }): NumberedRow {
  const values = Object.fromEntries(Object.entries(row.values).filter(([name]) => !isAboutRun(name, row.values)));
  return { row: { ...row, values }, number, members: values.id === undefined ? undefined : [String(values.id)] };
}

/** The row if it meets the condition, or made unreadable if that cannot be told. */
function test(where: Condition | undefined, each: NumberedRow, variables?: JsonObject): NumberedRow | undefined {
  const { row } = each;
  try {
    return 'error' in row || !where || where.holds(row.values, variables) ? each : undefined;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...each, row: { file: row.file, line: row.line, error: error.message } };
  }
}

function groups(
  spec: RunSpec,
  columns: string[],
  files: SourceFile[],
  options: ReadOptions,
  { skip, leftOut, idsOf }: Selecting,
): AsyncIterable<NumberedRow[]> {
  const { dataset, members: { names = [], mayReadOthers } = {} } = templatesOf(spec, spec.variables);
  const keepsAll = mayReadOthers || options.allColumns || spec.carry?.includes(MEMBERS);
  const { onColumn, lacks } = watchColumns((column) => {
    for (const name of namesFor(column.name, columns)) options.onColumn?.({ ...column, name });
  });
  options.onColumn?.({ name: MEMBERS, type: 'json' });
  // A document is opened only if its text is named.
  const optionalColumns = [...(options.optionalColumns ?? []), ...names, ...(keepsAll ? ['text'] : [])];
  const reading = { ...options, ...dataset, optionalColumns, allColumns: keepsAll, onColumn };
  let readings = 0;
  async function* read(): AsyncIterable<NumberedRow[]> {
    let hasRows = false;
    for await (const rows of filtered(spec, files, reading, readings++ === 0 ? leftOut : undefined)) {
      const ids = idsOf(rows);
      hasRows ||= rows.some(({ row }) => 'values' in row);
      yield rows.map(({ row, number, members }, index) => ({ row, number, id: members?.[0] ?? ids[index] }));
    }
    const unknown = [...columns.filter(lacks), ...(names.every(lacks) ? names : [])];
    if (hasRows && unknown.length > 0)
      throw new UserError(`No row has the field ${listNames(unknown)}; correct the name`, { code: 'invalid_rows' });
  }
  return groupedRows({ columns, into: MEMBERS, keep: keepsAll ? undefined : names, read }, skip);
}

function watchColumns(next?: (column: ColumnInfo) => void): {
  onColumn(column: ColumnInfo): void;
  lacks(name: string): boolean;
} {
  const seen = new Set<string>();
  return {
    onColumn(column) {
      seen.add(looseName(column.name));
      next?.(column);
    },
    lacks: (name) => !seen.has(looseName(name)),
  };
}
