import Papa from 'papaparse';
import { UserError } from '../errors';
import { checkRunawayRow, LIMITS, ROW_TOO_LARGE } from './limits';
import { withoutLineEnd } from './lines';
import { type Escape, escapeOf } from './options';
import type { Piece } from './pieces';
import type { ReadContext } from './rows';
import type { TableRecord } from './table-header';

/** Joins lines into records. Going line by line keeps one stray quote from swallowing the rows after it. */
export class RecordAssembler {
  private readonly parser: Papa.Parser;
  private readonly escape: Escape;
  /** A quoted value with backslash escapes, up to its closing quote or the line's end. */
  private readonly escapedValue: RegExp;
  /** The lines so far of a record whose quoted value goes on. */
  private open: Piece | undefined;

  public constructor(
    private readonly file: string,
    private readonly separator: string,
    private readonly context: ReadContext,
  ) {
    this.escape = escapeOf(context);
    this.escapedValue = new RegExp(String.raw`(?<=^|[${separator}])"[^"\\]*(?:(?:\\.|"")[^"\\]*)*"?`, 'gs');
    this.parser = new Papa.Parser({ delimiter: separator, newline: '\n' });
  }

  /** Returns the record that this line completes, if any. */
  public add(line: Piece): TableRecord | undefined {
    if (this.open) return this.continueRecord(this.open, line);
    if (this.escape === 'none' || !line.text.includes('"')) return this.unquoted(line, line.error);
    const { cells, quoteError } = this.parse(line.text);
    if (quoteError === 'MissingQuotes') {
      this.open = { ...line };
      return undefined;
    }
    if (!quoteError) return { line: line.line, cells, error: line.error };
    // Databases write TSV with no quoting, so there such a quote is just text.
    if (this.separator === '\t' && !line.text.includes('\\"')) return this.unquoted(line, line.error);
    return this.unquoted(line, line.error ?? `Text follows a closing quote. ${this.quotingAdvice(line.text)}`);
  }

  public end(): void {
    if (this.open) throw this.unclosedQuote(this.open);
  }

  private unquoted({ line, text }: Piece, error: string | undefined): TableRecord {
    return { line, cells: withoutLineEnd(text).split(this.separator), error };
  }

  private continueRecord(open: Piece, line: Piece): TableRecord | undefined {
    open.text += line.text;
    open.bytes += line.bytes;
    open.error ??= line.error;
    checkRunawayRow(open.bytes, this.file, open.line);

    if (!line.text.includes('"')) return undefined;
    // With a quote in front, the line parses on its own as it would within the open value.
    const { quoteError } = this.parse(`"${line.text}`);
    if (quoteError === 'MissingQuotes') return undefined;
    if (quoteError) throw this.unclosedQuote(open);
    this.open = undefined;
    const { cells } = this.parse(open.text);
    const error = open.bytes > LIMITS.rowBytes ? ROW_TOO_LARGE : (open.error ?? this.swallowedRows(open, cells));
    return { line: open.line, cells, error };
  }

  /** In TSV with no quoting, two stray quotes would join the rows between them into one value. */
  private swallowedRows({ text }: Piece, cells: string[]): string | undefined {
    if (this.separator !== '\t' || cells.length === 1) return undefined;
    const lines = withoutLineEnd(text).split(/\r\n|\n|\r/);
    if (lines.some((line) => line.split('\t').length !== cells.length)) return undefined;
    return `A quote opens a value whose lines each look like a row. ${this.quotingAdvice(text)}`;
  }

  private parse(text: string): { cells: string[]; quoteError: string | undefined } {
    const standard = this.escape === 'backslash' ? text.replace(this.escapedValue, withDoubledQuotes) : text;
    const result: Papa.ParseResult<string[]> = this.parser.parse(`${withoutLineEnd(standard)}\n`, 0, false);
    return { cells: result.data[0] ?? [], quoteError: result.errors[0]?.code };
  }

  private unclosedQuote(open: Piece): UserError {
    return new UserError(
      `${this.file}, line ${open.line}: A quoted value is not closed properly, so the rows after it cannot be told ` +
        `apart. ${this.quotingAdvice(open.text)}`,
    );
  }

  private quotingAdvice(text: string): string {
    const spell = this.context.spellOption;
    if (this.escape === 'quote' && text.includes('\\"'))
      return `If the file writes a quote as \\", as Spark does, read it with ${spell('escape', 'backslash')}.`;
    return (
      'Put the whole value in quotes, and double each quote inside it. ' +
      `If quotes are plain text in this file, read it with ${spell('escape', 'none')}.`
    );
  }
}

/** Papa Parse's own `escapeChar` misreads a value that ends in an escaped backslash. */
function withDoubledQuotes(value: string): string {
  return value.replace(/\\(["\\])/g, (_, character) => (character === '"' ? '""' : character));
}
