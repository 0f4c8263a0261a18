export interface SourceFile {
  /** The path within the dataset, for messages, ids and the extension. */
  name: string;
  size: number;
  /** `end` is exclusive. */
  stream(range?: { start: number; end: number }): AsyncIterable<Uint8Array>;
}

/** `line` is where an editor shows the row's start, or the record's number in a Parquet file. */
export type Row = { file: string; line: number } & RowContent;

export type RowContent = { values: Record<string, unknown> } | { error: string };

/** What every reader is told. One `ReadCursor` serves all the files of a dataset. */
export class ReadCursor {
  public constructor(
    /** The columns that each row needs. Undefined asks for rows just as they parse. */
    public readonly columns: string[] | undefined,
    private rowsToSkip = 0,
  ) {}

  /** Offers the next `count` rows for skipping, and returns how many of them to leave out. */
  public skip(count = 1): number {
    const skipped = Math.min(count, this.rowsToSkip);
    this.rowsToSkip -= skipped;
    return skipped;
  }
}

/** Turns a file's UTF-8, cut anywhere, into rows. It is synchronous, so that synth can use it too. */
export interface RowParser {
  push(bytes: Buffer): Row[];
  end(): Row[];
}
