import type { ColumnInfo, ColumnOptions } from './columns';
import { type DatasetOptions, type SpellOption, spellPlainly } from './options';

export interface SourceFile {
  /** The path within the dataset, for messages, ids and the extension. */
  name: string;
  size: number;
  /** `end` is exclusive. */
  stream(range?: { start: number; end: number }): AsyncIterable<Uint8Array>;
}

/** `line` is where an editor shows the row's start, a sheet's row number, or a Parquet record's number. */
export type Row = { file: string; line: number } & RowContent;

export type RowContent = { values: Record<string, unknown> } | { error: string };

/** A row with its place in the whole dataset. */
export interface NumberedRow {
  readonly row: Row;
  /** From 0. */
  readonly number: number;
  /** Set where its id is not found in the usual way. */
  readonly id?: string;
  /** The ids of the rows that it was made from. */
  readonly members?: string[];
}

export interface RowOptions extends DatasetOptions, ColumnOptions {
  /** How many rows, good or bad, an earlier read has already delivered. */
  readonly skipRows?: number;
  readonly spellOption?: SpellOption;
  /** Hears once of each column that the files have, before the first delivered row that holds it. */
  readonly onColumn?: (column: ColumnInfo) => void;
}

/** What every reader is told. */
export interface ReadContext extends RowOptions {
  readonly cursor: ReadCursor;
  readonly spellOption: SpellOption;
}

export function readContext(options: RowOptions): ReadContext {
  const known = new Set<string>();
  const onColumn = (column: ColumnInfo): void => {
    if (!known.has(column.name)) options.onColumn?.(column);
    known.add(column.name);
  };
  return {
    ...options,
    cursor: new ReadCursor(options.skipRows),
    spellOption: options.spellOption ?? spellPlainly,
    onColumn: options.onColumn && onColumn,
  };
}

/** Counts the rows of all the files of a dataset. */
class ReadCursor {
  /** The rows so far, skipped or not. */
  public rows = 0;

  public constructor(private readonly rowsToSkip = 0) {}

  /** Offers the next `count` rows for skipping, and returns how many of them to leave out. */
  public skip(count = 1): number {
    const skipped = Math.max(0, Math.min(count, this.rowsToSkip - this.rows));
    this.rows += count;
    return skipped;
  }
}

/** Turns a file's UTF-8, cut anywhere, into rows. It is synchronous, so that synth can use it too. */
export interface RowParser {
  push(bytes: Buffer): Row[];
  end(): Row[];
}
