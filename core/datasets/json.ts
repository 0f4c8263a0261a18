import { parseKeepingDigits } from '../json-digits';
import { columnError, namesFor } from './columns';
import type { Piece, Splitter } from './pieces';
import type { ReadCursor, Row, RowContent, RowParser } from './rows';

const NOT_JSON =
  'The row is not valid JSON. Check its quotes, commas and brackets, write NaN or Infinity as null, and take out ' +
  'comments. An array, or objects that span lines, belong in a .json file.';
const NOT_OBJECT =
  'The row is not a JSON object. Write it as {"name": value}; an array of rows belongs in a .json file.';

/** Makes a row of each JSON object that the splitter finds. */
export class JsonRowParser implements RowParser {
  public constructor(
    private readonly file: string,
    private readonly cursor: ReadCursor,
    private readonly splitter: Splitter,
  ) {}

  public push(bytes: Buffer): Row[] {
    return this.rowsOf(this.splitter.push(bytes));
  }

  public end(): Row[] {
    return this.rowsOf(this.splitter.end());
  }

  private rowsOf(pieces: Piece[]): Row[] {
    const { file, cursor } = this;
    const rows: Row[] = [];
    for (const piece of pieces) {
      // Trimming also removes the byte-order marks that are left where files were joined.
      const text = piece.text.trim();
      if (text === '' || cursor.skip()) continue;
      const content = piece.error ? { error: piece.error } : parseRow(text, cursor.columns);
      rows.push({ file, line: piece.line, ...content });
    }
    return rows;
  }
}

function parseRow(text: string, columns: string[] | undefined): RowContent {
  let values: Record<string, unknown>;
  try {
    values = columns ? parseKeepingDigits(text) : JSON.parse(text);
  } catch {
    // The parser's own message would quote the row.
    return { error: NOT_JSON };
  }
  if (!text.startsWith('{')) return { error: NOT_OBJECT };
  if (!columns || columns.every((column) => Object.hasOwn(values, column))) return { values };

  const fields = Object.keys(values);
  const error = columnError(columns, fields, 'field');
  if (error) return { error };
  for (const column of columns) values[column] = values[namesFor(column, fields)[0] as string];
  return { values };
}
