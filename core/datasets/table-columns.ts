import { UserError } from '../errors';
import { type ColumnInfo, columnError, matchColumns } from './columns';
import type { ReadContext } from './rows';
import type { TableRecord } from './table-header';

/** Gives names to the cells under a header. */
export class TableColumns {
  private readonly places: { name: string; index: number }[];

  public constructor(
    file: string,
    private readonly header: TableRecord,
    context: ReadContext,
    type?: ColumnInfo['type'],
  ) {
    const names = header.cells.map((cell) => cell.trim());
    const indexes = new Map(names.map((name, index) => [name, index]));
    indexes.delete('');
    const repeated = context.allColumns && names.find((name, index) => name !== '' && indexes.get(name) !== index);
    if (repeated) throw new UserError(`${file}, line ${header.line}: ${columnError([repeated], names, 'column')}`);
    for (const name of indexes.keys()) context.onColumn?.({ name, type });
    for (const [column, name] of matchColumns(context, header.cells)) indexes.set(column, header.cells.indexOf(name));
    this.places = Array.from(indexes, ([name, index]) => ({ name, index }));
  }

  public isRow({ line, cells }: { line: number; cells: unknown[] }): boolean {
    if (line <= this.header.line || cells.every((cell) => trimmed(cell) === '')) return false;
    // Files that were joined end to end repeat their header.
    const names = this.header.cells;
    return names.length === 1 || !names.every((name, index) => name.trim() === trimmed(cells[index]));
  }

  public valuesOf(cells: unknown[]): Record<string, unknown> {
    const values: Record<string, unknown> = {};
    for (const { name, index } of this.places) values[name] = cells[index] ?? null;
    return values;
  }
}

function trimmed(cell: unknown): string {
  return String(cell ?? '').trim();
}
