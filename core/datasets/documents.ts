import { posix } from 'node:path';
import { UserError } from '../errors';
import { columnError, looseName } from './columns';
import { checkCount, LIMITS, ROW_TOO_LARGE } from './limits';
import { decodePiece } from './pieces';
import type { ReadCursor, Row, RowContent, SourceFile } from './rows';
import { utf8Chunks } from './text';

const COLUMNS = ['name', 'path', 'text'];

/** Hides S3's latency, and bounds memory at this many rows of the largest size. */
const FILES_AT_ONCE = 16;

/** Makes one row of each file. */
export async function* readDocuments(files: SourceFile[], cursor: ReadCursor): AsyncGenerator<Row[]> {
  if (files.length === 0) return;
  checkCount('documents', files.length);
  const columns = cursor.columns ?? [];
  const error = columnError(columns, COLUMNS, 'column');
  if (error) {
    throw new UserError(`The dataset is read as documents. ${error} If its files hold rows, set its format.`);
  }
  for (let start = cursor.skip(files.length); start < files.length; start += FILES_AT_ONCE) {
    const batch = files.slice(start, start + FILES_AT_ONCE);
    yield await Promise.all(batch.map(async (file) => ({ file: file.name, line: 1, ...(await read(file, columns)) })));
  }
}

async function read(file: SourceFile, columns: string[]): Promise<RowContent> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of utf8Chunks(file)) {
      bytes += chunk.length;
      if (bytes > LIMITS.rowBytes) return { error: ROW_TOO_LARGE };
      chunks.push(chunk);
    }
  } catch (error) {
    // What ruins a document's file ruins only its own row.
    if (error instanceof UserError) return { error: error.message };
    throw error;
  }
  const { text, error } = decodePiece(1, Buffer.concat(chunks), 0, bytes);
  if (error) return { error };
  const values: Record<string, unknown> = { name: posix.basename(file.name), path: file.name, text };
  for (const column of columns) values[column] = values[looseName(column)];
  return { values };
}
