import { UserError } from '../errors';
import { RecordAssembler } from './csv-records';
import { LineSplitter } from './lines';
import type { Piece } from './pieces';
import type { ReadContext, Row, RowParser } from './rows';
import { TableColumns } from './table-columns';
import { findHeader, HEAD_LINES, type TableRecord } from './table-header';

const SEPARATORS = [',', '\t', ';', '|'];
const HEAD_BYTES = 64 * 1024;

interface CsvRecord extends TableRecord {
  separator: string;
}

const BLANK_ROW = /^[\s,;|]*$/;

/** Reads CSV and TSV. It holds the first lines back until it has found the header among them. */
export class CsvRowParser implements RowParser {
  private readonly lines: LineSplitter;
  private head: Piece[] = [];
  private table: Table | undefined;

  public constructor(
    private readonly file: string,
    private readonly context: ReadContext,
    private readonly usualSeparator: string,
  ) {
    this.lines = new LineSplitter(file, context.spellOption);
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
    return this.head.length >= HEAD_LINES || bytes >= HEAD_BYTES ? this.readHead(this.head.splice(0)) : [];
  }

  private readHead(head: Piece[]): Row[] {
    const separators = [...new Set([this.usualSeparator, ...SEPARATORS])];
    const readings = separators.map((separator) => this.recordsOf(head, separator));
    const header = findHeader(this.file, readings, this.context.columns ?? []);
    if (!header) {
      // Either the lines are blank, or the header opens a quote that never closes.
      const assembler = new RecordAssembler(this.file, this.usualSeparator, this.context);
      for (const line of head) assembler.add(line);
      assembler.end();
      return [];
    }
    this.table = new Table(this.file, this.context, header);
    return this.table.rowsOf(head.filter((line) => line.line >= header.line));
  }

  private recordsOf(lines: Piece[], separator: string): CsvRecord[] {
    const assembler = new RecordAssembler(this.file, separator, this.context);
    const records: CsvRecord[] = [];
    try {
      for (const line of lines) {
        const record = assembler.add(line);
        if (record) records.push({ ...record, separator });
      }
    } catch (error) {
      // The wrong separator can make good quotes look broken. If they are broken, reading the rows will say so.
      if (!(error instanceof UserError)) throw error;
    }
    return records;
  }
}

/** The part of a file from its header on. */
class Table {
  private readonly records: RecordAssembler;
  private readonly columns: TableColumns;
  /** Spreadsheets pad the header with unnamed columns, which a row may lack. */
  private readonly fewestCells: number;

  public constructor(
    private readonly file: string,
    private readonly context: ReadContext,
    private readonly header: CsvRecord,
  ) {
    this.records = new RecordAssembler(file, header.separator, context);
    this.columns = new TableColumns(file, header, context, 'string');
    this.fewestCells = header.cells.findLastIndex((cell) => cell.trim() !== '') + 1;
  }

  public rowsOf(lines: Piece[]): Row[] {
    const rows: Row[] = [];
    for (const line of lines) {
      const record = this.records.add(line);
      if (record && this.columns.isRow(record) && !this.context.cursor.skip()) rows.push(this.rowOf(record));
    }
    return rows;
  }

  public end(): void {
    this.records.end();
  }

  private rowOf(record: TableRecord): Row {
    const { line, cells } = record;
    const error = record.error ?? this.widthError(cells);
    return error ? { file: this.file, line, error } : { file: this.file, line, values: this.columns.valuesOf(cells) };
  }

  private widthError(values: string[]): string | undefined {
    const width = values.length;
    const { cells, separator } = this.header;
    if (width >= this.fewestCells && width <= cells.length) return undefined;
    const fix =
      width > cells.length
        ? `Put quotes around each value that holds ${JSON.stringify(separator)}, with no space before them.`
        : 'Add the missing values, or put quotes around a value that holds a line break.';
    // A quote that was escaped with a backslash, and has a separator after it, seems to end its value.
    const mayBeEscaped = !this.context.escape && values.some((value) => value.endsWith('\\'));
    const advice = mayBeEscaped
      ? ` If the file writes a quote as \\", use ${this.context.spellOption('escape', 'backslash')}.`
      : '';
    return `The row has ${width} ${width === 1 ? 'value' : 'values'}, but the header has ${cells.length}. ${fix}${advice}`;
  }
}
