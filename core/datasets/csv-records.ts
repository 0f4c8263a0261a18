import Papa from 'papaparse';
import { UserError } from '../errors';
import { checkRunawayRow, LIMITS, ROW_TOO_LARGE } from './limits';
import type { Piece } from './pieces';

export interface CsvRecord {
  line: number;
  cells: string[];
  error: string | undefined;
}

const STRAY_QUOTE = 'Text follows a closing quote. Put the whole value in quotes, and double each quote inside it.';

const SWALLOWED_ROWS =
  'A quote opens a value whose lines each look like a row. Remove that quote, or save the file as CSV.';

/** Joins lines into records. Going line by line keeps one stray quote from swallowing the rows after it. */
export class RecordAssembler {
  private readonly parser: Papa.Parser;
  /** The lines so far of a record whose quoted value goes on. */
  private open: Piece | undefined;

  public constructor(
    private readonly file: string,
    private readonly separator: string,
  ) {
    this.parser = new Papa.Parser({ delimiter: separator, newline: '\n' });
  }

  /** Returns the record that this line completes, if any. */
  public add(line: Piece): CsvRecord | undefined {
    if (this.open) return this.continueRecord(this.open, line);
    const { cells, failure } = this.parse(line.text);
    if (failure === 'MissingQuotes') {
      this.open = { ...line };
      return undefined;
    }
    if (!failure) return { line: line.line, cells, error: line.error };
    // Databases write TSV with no quoting, so there such a quote is just text.
    const error = line.error ?? (this.separator === '\t' ? undefined : STRAY_QUOTE);
    return { line: line.line, cells: withoutLineEnd(line.text).split(this.separator), error };
  }

  public end(): void {
    if (this.open) throw this.unclosedQuote(this.open);
  }

  private continueRecord(open: Piece, line: Piece): CsvRecord | undefined {
    open.text += line.text;
    open.bytes += line.bytes;
    open.error ??= line.error;
    checkRunawayRow(open.bytes, this.file, open.line);

    if (!line.text.includes('"')) return undefined;
    // With a quote in front, the line parses on its own as it would within the open value.
    const { failure } = this.parse(`"${line.text}`);
    if (failure === 'MissingQuotes') return undefined;
    if (failure) throw this.unclosedQuote(open);
    this.open = undefined;
    const { cells } = this.parse(open.text);
    const error = open.bytes > LIMITS.rowBytes ? ROW_TOO_LARGE : (open.error ?? this.swallowedRows(open, cells));
    return { line: open.line, cells, error };
  }

  /** In TSV with no quoting, two stray quotes would join the rows between them into one value. */
  private swallowedRows({ text }: Piece, cells: string[]): string | undefined {
    if (this.separator !== '\t' || cells.length === 1) return undefined;
    const lines = withoutLineEnd(text).split(/\r\n|\n|\r/);
    return lines.every((line) => line.split('\t').length === cells.length) ? SWALLOWED_ROWS : undefined;
  }

  private parse(text: string): { cells: string[]; failure: string | undefined } {
    const result: Papa.ParseResult<string[]> = this.parser.parse(`${withoutLineEnd(text)}\n`, 0, false);
    return { cells: result.data[0] ?? [], failure: result.errors[0]?.code };
  }

  private unclosedQuote(open: Piece): UserError {
    return new UserError(
      `${this.file}, line ${open.line}: A quoted value is not closed properly, so the rows after it cannot be told ` +
        'apart. End it with a quote, and double each quote inside it.',
    );
  }
}

export function filledCells(record: CsvRecord): number {
  return record.cells.filter((cell) => cell.trim() !== '').length;
}

function withoutLineEnd(text: string): string {
  if (text.endsWith('\r\n')) return text.slice(0, -2);
  return text.endsWith('\n') || text.endsWith('\r') ? text.slice(0, -1) : text;
}
