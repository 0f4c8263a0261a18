// What lets the file of failed rows be run again: writing it, and reading it back.

import { isDeepStrictEqual } from 'node:util';
import { looseName, namesFor } from '../datasets/columns';
import { isObject, type JsonObject, parseJson } from '../json';
import type { ColumnType, ResultShape } from '../storage/records/prepared';
import { fieldOf, RERUN_COLUMN, type ResultTable } from './columns';

export interface Rerun {
  readonly id: string;
  /** The input columns that the file holds. */
  readonly columns: string[];
  /** The input values that the file's other columns do not hold exactly. Absent where the row's values are unknown. */
  readonly values?: JsonObject;
  /** What `*` carried, which the file's own columns must not add to. */
  readonly carried?: string[];
}

/** Whether a value is read back unchanged from a column of this type. */
export type KeepsValue = (value: unknown, type: ColumnType) => boolean;

/** Adds the input columns whose names are free, and then the `Rerun`. The table's own columns stay as they are. */
export function withInputs(table: ResultTable, shape: ResultShape, keeps: KeepsValue): ResultTable {
  const { inputs, carried, carriesAll } = shape;
  if (!inputs) return table;
  const taken = new Set([...table.names, RERUN_COLUMN].map(looseName));
  const added = inputs.filter((name) => !taken.has(looseName(name)) && taken.add(looseName(name)));
  const names = [...table.names, ...added, RERUN_COLUMN];
  const types = [...table.types, ...added.map(() => 'string' as const), 'json' as const];
  const columns = [...new Set([...inputs, ...carried])];
  const carriedAsNamed = carried.filter((name, index) => table.carriedNames[index] === name);
  const places = columns.map((name) => {
    const [column = ''] = added.includes(name) ? [name] : namesFor(name, carriedAsNamed);
    return { name, column, type: column && keeps(column, 'string') ? types[names.indexOf(column)] : undefined };
  });
  return {
    ...table,
    names,
    types,
    cells(result) {
      const values = { ...result.carried, ...result.input };
      const changed = places.filter(({ name, column, type }) => {
        const value = fieldOf(values, name);
        return !type || !keeps(value, type) || !isDeepStrictEqual(value, fieldOf(values, column));
      });
      const rerun: Rerun = {
        id: result.id,
        columns,
        values: result.input && Object.fromEntries(changed.map(({ name }) => [name, fieldOf(values, name)])),
        carried: carriesAll ? carried : undefined,
      };
      return [...table.cells(result), ...added.map((name) => fieldOf(values, name)), rerun];
    },
  };
}

/** Undefined unless the row comes from a file of failed rows. */
export function rerunOf(values: JsonObject): Rerun | undefined {
  const cell = values[RERUN_COLUMN];
  const rerun = typeof cell === 'string' ? parseJson(cell) : cell;
  if (!isObject(rerun) || typeof rerun.id !== 'string') return undefined;
  return {
    id: rerun.id,
    columns: Array.isArray(rerun.columns) ? rerun.columns.map(String) : [],
    values: isObject(rerun.values) ? rerun.values : undefined,
    carried: Array.isArray(rerun.carried) ? rerun.carried.map(String) : undefined,
  };
}
