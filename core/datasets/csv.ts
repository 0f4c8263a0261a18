import { namesFor } from './columns';
import { type CsvHeader, findHeader } from './csv-header';
import { type CsvRecord, RecordAssembler } from './csv-records';
import { LineSplitter } from './lines';
import type { Piece } from './pieces';
import type { ReadCursor, Row, RowParser } from './rows';

/** The header is looked for in this much of the file, counted from its first line with text. */
const HEAD = { lines: 50, bytes: 64 * 1024 };

const BLANK_ROW = /^[\s,;|]*$/;

/** Reads CSV and TSV. It holds the first lines back until it has found the header among them. */
export class CsvRowParser implements RowParser {
  private readonly lines: LineSplitter;
  private head: Piece[] = [];
  private table: Table | undefined;

  public constructor(
    private readonly file: string,
    private readonly cursor: ReadCursor,
    private readonly usualSeparator: string,
  ) {
    this.lines = new LineSplitter(file);
  }

  public push(bytes: Buffer): Row[] {
    const lines = this.lines.push(bytes);
    if (this.table) return this.table.rowsOf(lines);
    return lines.flatMap((line) => this.table?.rowsOf([line]) ?? this.addToHead(line));
  }

  public end(): Row[] {
    const lastLines = this.lines.end();
    const rows = this.table?.rowsOf(lastLines) ?? this.readHead([...this.head, ...lastLines]);
    this.table?.end();
    return rows;
  }

  private addToHead(line: Piece): Row[] {
    if (this.head.length === 0 && BLANK_ROW.test(line.text)) return [];
    this.head.push(line);
    const bytes = this.head.reduce((sum, held) => sum + held.bytes, 0);
    return this.head.length >= HEAD.lines || bytes >= HEAD.bytes ? this.readHead(this.head.splice(0)) : [];
  }

  private readHead(head: Piece[]): Row[] {
    const header = findHeader(this.file, head, this.cursor.columns ?? [], this.usualSeparator);
    if (!header) return [];
    this.table = new Table(this.file, this.cursor, header);
    return this.table.rowsOf(head.filter((line) => line.line >= header.line));
  }
}

/** The part of a file from its header on. */
class Table {
  private readonly records: RecordAssembler;
  private readonly places: { name: string; index: number }[];
  /** Spreadsheets pad the header with unnamed columns, which a row may lack. */
  private readonly fewestCells: number;

  public constructor(
    private readonly file: string,
    private readonly cursor: ReadCursor,
    private readonly header: CsvHeader,
  ) {
    this.records = new RecordAssembler(file, header.separator);
    const indexes = new Map(header.cells.map((cell, index) => [cell.trim(), index]));
    indexes.delete('');
    this.fewestCells = header.cells.findLastIndex((cell) => cell.trim() !== '') + 1;
    for (const column of cursor.columns ?? []) {
      indexes.set(column, header.cells.indexOf(namesFor(column, header.cells)[0] as string));
    }
    this.places = Array.from(indexes, ([name, index]) => ({ name, index }));
  }

  public rowsOf(lines: Piece[]): Row[] {
    const rows: Row[] = [];
    for (const line of lines) {
      const record = this.records.add(line);
      if (record && this.isRow(record) && !this.cursor.skip()) rows.push(this.rowOf(record));
    }
    return rows;
  }

  public end(): void {
    this.records.end();
  }

  private isRow({ line, cells }: CsvRecord): boolean {
    if (line === this.header.line || cells.every((cell) => cell.trim() === '')) return false;
    // Files that were joined end to end repeat their header.
    const names = this.header.cells;
    return names.length === 1 || !names.every((name, index) => name.trim() === cells[index]?.trim());
  }

  private rowOf(record: CsvRecord): Row {
    const { line, cells } = record;
    const error = record.error ?? this.widthError(cells.length);
    if (error) return { file: this.file, line, error };
    const values: Record<string, unknown> = {};
    for (const { name, index } of this.places) values[name] = cells[index];
    return { file: this.file, line, values };
  }

  private widthError(width: number): string | undefined {
    const { cells, separator } = this.header;
    if (width >= this.fewestCells && width <= cells.length) return undefined;
    const fix =
      width > cells.length
        ? `Put quotes around each value that holds ${JSON.stringify(separator)}, with no space before them.`
        : 'Add the missing values, or put quotes around a value that holds a line break.';
    return `The row has ${width} ${width === 1 ? 'value' : 'values'}, but the header has ${cells.length}. ${fix}`;
  }
}
