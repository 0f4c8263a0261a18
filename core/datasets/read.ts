import { UserError } from '../errors';
import { inFull } from '../json';
import { readDocuments } from './documents';
import { chooseFiles, isGzipped } from './formats';
import { checkCount, checkDatasetBytes, LIMITS } from './limits';
import { lineEnds } from './lines';
import { checkDatasetOptions, type DatasetFormat, type DatasetOptions } from './options';
import { isTextFormat, rowParser, type TextFormat } from './parsers';
import { withPartition } from './partitions';
import { type ReadContext, type Row, type RowOptions, readContext, type SourceFile } from './rows';
import { utf8Chunks } from './text';

export type { DatasetFormat, DatasetOptions, Row, SourceFile };

/** After this many rows, their size so far says roughly how many there are. */
const SAMPLE_ROWS = 500_000;

export interface ReadOptions extends RowOptions {
  /** Whether the files are the listing of a folder or prefix, rather than one file that the user named. */
  readonly folder: boolean;
}

/** Streams a dataset's rows in order, in batches that are never empty. */
export async function* readDataset(listed: SourceFile[], options: ReadOptions): AsyncIterable<Row[]> {
  const { files, format } = chooseFiles(listed, options);
  if (files.length === 0) return;
  checkDatasetOptions({ ...options, format }, options.spellOption);
  const size = files.reduce((sum, file) => sum + file.size, 0);
  checkDatasetBytes(size);
  // The size of compressed files says nothing of how many rows they hold.
  const isPlainText = isTextFormat(format) && !files.some((file) => isGzipped(file.name));
  const reader = new FileReader(files, format, options);
  let count = options.skipRows ?? 0;
  for await (const rows of reader.rows()) {
    const hasSample = count < SAMPLE_ROWS && count + rows.length >= SAMPLE_ROWS;
    count += rows.length;
    checkCount('rows', count);
    if (hasSample && (!isPlainText || (count / reader.textBytes) * size > LIMITS.rows / 2))
      await refuseExcessRows(files, format, options);
    if (rows.length > 0) yield rows;
  }
}

/** Skipping rows is many times quicker than using them, so a dataset that may be too long is counted first. */
async function refuseExcessRows(files: SourceFile[], format: DatasetFormat, options: RowOptions): Promise<void> {
  // A workbook cannot skip quickly, and a sheet has at most about a million rows.
  if (format === 'xlsx') return;
  const counter = new FileReader(files, format, { ...options, skipRows: LIMITS.rows, onColumn: undefined });
  for await (const rows of counter.rows()) checkCount('rows', LIMITS.rows + rows.length);
}

class FileReader {
  /** How much text has been read so far, after gunzip. */
  public textBytes = 0;

  public constructor(
    private readonly files: SourceFile[],
    private readonly format: DatasetFormat,
    private readonly options: RowOptions,
  ) {}

  public async *rows(): AsyncGenerator<Row[]> {
    const { files, format } = this;
    const context = readContext(this.options);
    if (format === 'documents') return yield* readDocuments(files, context);
    const read = isTextFormat(format)
      ? (file: SourceFile, inFile: ReadContext) => this.readText(file, format, inFile)
      : format === 'xlsx'
        ? (await import('./workbook')).readWorkbook
        : (await import('./parquet')).readParquet;
    for (const file of files) yield* withPartition(file.name, context, (inFile) => read(file, inFile));
  }

  private async *readText(file: SourceFile, format: TextFormat, context: ReadContext): AsyncGenerator<Row[]> {
    if (file.size === 0) return;
    const parser = rowParser(format, file.name, context);
    let gap = { lines: 0, bytes: 0 };
    for await (const chunk of utf8Chunks(file, context)) {
      this.textBytes += chunk.length;
      checkDatasetBytes(this.textBytes);
      const rowsBefore = context.cursor.rows;
      yield parser.push(chunk);
      // The fields beside a list of records may be of any size.
      if (context.cursor.rows > rowsBefore || context.records !== undefined) gap = { lines: 0, bytes: 0 };
      else gap = { lines: gap.lines + lineEnds(chunk).length, bytes: gap.bytes + chunk.length };
      if (gap.lines > LIMITS.linesBetweenRows || gap.bytes > 2 * LIMITS.runawayRowBytes) throw noRows(file, context);
    }
    yield parser.end();
  }
}

function noRows(file: SourceFile, { spellOption }: ReadContext): UserError {
  return new UserError(
    `${file.name} goes on for over ${inFull(LIMITS.linesBetweenRows)} lines or 100 MB without a row. ` +
      'Remove the blank lines, or close the quote or bracket that is left open. ' +
      `If the rows are a list inside one JSON object, name its field with ${spellOption('records', 'FIELD')}.`,
  );
}
