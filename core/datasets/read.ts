import { readDocuments } from './documents';
import { chooseFiles, type DatasetFormat, isGzipped } from './formats';
import { checkCount, checkDatasetBytes, LIMITS } from './limits';
import { rowParser, type TextFormat } from './parsers';
import { ReadCursor, type Row, type SourceFile } from './rows';
import { utf8Chunks } from './text';

export type { DatasetFormat, Row, SourceFile };

/** After this many rows, their size so far says roughly how many there are. */
const SAMPLE_ROWS = 500_000;

export interface ReadOptions {
  /** By default, the files' extensions decide. */
  format?: DatasetFormat;
  /** Whether the files are the listing of a folder or prefix, rather than one file that the user named. */
  folder: boolean;
  /** The columns that each row needs. Left out, JSON rows are plain `JSON.parse` results. */
  columns?: string[];
  /** How many rows, good or bad, an earlier read has already delivered. */
  skipRows?: number;
}

/** Streams a dataset's rows in order, in batches that are never empty. */
export async function* readDataset(listed: SourceFile[], options: ReadOptions): AsyncIterable<Row[]> {
  const { files, format } = chooseFiles(listed, options);
  const size = files.reduce((sum, file) => sum + file.size, 0);
  checkDatasetBytes(size);
  // Compressed bytes are read far ahead of their rows, so they say nothing of how many rows there are.
  const isReadAhead = format === 'parquet' || files.some((file) => isGzipped(file.name));
  let count = options.skipRows ?? 0;
  let bytesRead = 0;
  const metered = files.map((file) =>
    withMeter(file, (bytes) => {
      bytesRead += bytes;
    }),
  );
  for await (const rows of readFiles(metered, format, new ReadCursor(options.columns, options.skipRows))) {
    const hasSample = count < SAMPLE_ROWS && count + rows.length >= SAMPLE_ROWS;
    count += rows.length;
    checkCount('rows', count);
    const mayBeTooMany = isReadAhead || (count / bytesRead) * size > LIMITS.rows / 2;
    if (hasSample && mayBeTooMany) await refuseExcessRows(files, format, options.columns);
    if (rows.length > 0) yield rows;
  }
}

/** Skipping rows is many times quicker than using them, so a dataset that may be too long is counted first. */
async function refuseExcessRows(
  files: SourceFile[],
  format: DatasetFormat,
  columns: string[] | undefined,
): Promise<void> {
  for await (const rows of readFiles(files, format, new ReadCursor(columns, LIMITS.rows)))
    checkCount('rows', LIMITS.rows + rows.length);
}

function withMeter(file: SourceFile, onRead: (bytes: number) => void): SourceFile {
  return {
    ...file,
    async *stream(range) {
      for await (const chunk of file.stream(range)) {
        onRead(chunk.length);
        yield chunk;
      }
    },
  };
}

async function* readFiles(files: SourceFile[], format: DatasetFormat, cursor: ReadCursor): AsyncGenerator<Row[]> {
  if (format === 'documents') {
    yield* readDocuments(files, cursor);
  } else if (format === 'parquet') {
    const { readParquet } = await import('./parquet');
    for (const file of files) yield* readParquet(file, cursor);
  } else {
    yield* readTextFiles(files, format, cursor);
  }
}

async function* readTextFiles(files: SourceFile[], format: TextFormat, cursor: ReadCursor): AsyncGenerator<Row[]> {
  let bytes = 0;
  for (const file of files) {
    const parser = rowParser(format, file.name, cursor);
    for await (const chunk of utf8Chunks(file)) {
      bytes += chunk.length;
      checkDatasetBytes(bytes);
      yield parser.push(chunk);
    }
    yield parser.end();
  }
}
