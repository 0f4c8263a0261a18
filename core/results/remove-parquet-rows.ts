import { parquetMetadataAsync, parquetSchema, type SchemaTree } from 'hyparquet';
import { RangeSource, readParquet } from '../datasets/parquet';
import { columnInfoOf } from '../datasets/parquet-values';
import { type Row, readContext, type SourceFile } from '../datasets/rows';
import { UserError } from '../errors';
import type { JsonObject } from '../json';
import type { ColumnType } from '../storage/records/prepared';
import { typeOfColumn } from './column-types';
import type { RowResult } from './columns';
import { parquetWriter } from './parquet';

export async function* idsIn(file: SourceFile): AsyncIterable<string> {
  for await (const rows of readParquet(file, readContext({ columns: ['id'] })))
    for (const row of rows) yield String(valuesOf(row).id);
}

/** Writes the file anew, with the same types. */
export async function* withoutRows(file: SourceFile, ids: ReadonlySet<string>): AsyncIterable<Buffer> {
  const columns = parquetSchema(await parquetMetadataAsync(new RangeSource(file))).children;
  const names = columns.map(({ element }) => element.name);
  const { write, end } = parquetWriter({
    names,
    types: columns.map(typeOf),
    carriedNames: [],
    cells: ({ carried }) => names.map((name) => carried?.[name]),
  });
  for await (const rows of readParquet(file, readContext({}))) {
    const kept = rows.map(valuesOf).filter(({ id }) => !ids.has(String(id)));
    yield write(kept.map((carried) => ({ carried }) as RowResult)) as Buffer;
  }
  yield end?.() as Buffer;
}

function typeOf(column: SchemaTree): ColumnType {
  const item = column.children[0]?.children[0];
  const { element } = column;
  if (item) return `${typeOf(item)}[]` as ColumnType;
  return typeOfColumn({ ...columnInfoOf(column), scale: element.scale }) ?? 'json';
}

function valuesOf(row: Row): JsonObject {
  if ('values' in row) return row.values;
  throw new UserError(`${row.file} cannot be written again, as row ${row.line} is over a limit; remove the file`);
}
