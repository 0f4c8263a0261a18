import { closeSync, openSync, readSync } from 'node:fs';
import { constants, gunzipSync } from 'node:zlib';
import { messageOf, UserError } from '../errors';
import { utf8Converter } from './encoding';
import { formatOfName, isGzipped } from './formats';
import { checkDatasetOptions, type DatasetFormat } from './options';
import { isTextFormat, rowParser } from './parsers';
import { type RowOptions, readContext } from './rows';

const SAMPLE_BYTES = 128 * 1024;

/**
 * Throws if a local file's first bytes show that it cannot supply `columns`. A few bad rows pass, since a run may
 * tolerate them. Parquet, workbooks and documents are checked when they are read.
 */
export function checkHeader(
  path: string,
  columns: string[],
  format: DatasetFormat | undefined = formatOfName(path),
  options: Omit<RowOptions, 'columns' | 'format'> = {},
): void {
  checkDatasetOptions({ ...options, format }, options.spellOption);
  if (format === undefined || !isTextFormat(format)) return;
  const { bytes, isWholeFile } = readSample(path);
  const parser = rowParser(format, path, readContext({ ...options, columns }));
  const rows = parser.push(utf8Converter(path, bytes, options)(bytes));
  if (isWholeFile) rows.push(...parser.end());

  // JSON has no header, so its rows speak for it.
  const [first] = rows;
  if (format.startsWith('json') && first && 'error' in first && rows.every((row) => 'error' in row)) {
    throw new UserError(`${path}, line ${first.line}: ${first.error}`);
  }
}

function readSample(path: string): { bytes: Buffer; isWholeFile: boolean } {
  try {
    const stored = readStart(path);
    const bytes = isGzipped(path) ? gunzipSync(stored, { finishFlush: constants.Z_SYNC_FLUSH }) : stored;
    return {
      bytes: bytes.subarray(0, SAMPLE_BYTES),
      isWholeFile: Math.max(stored.length, bytes.length) < SAMPLE_BYTES,
    };
  } catch (cause) {
    throw new UserError(`${path} cannot be read (${messageOf(cause)}). Check the path and the file.`, { cause });
  }
}

function readStart(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    const buffer = Buffer.alloc(SAMPLE_BYTES);
    return buffer.subarray(0, readSync(descriptor, buffer));
  } finally {
    closeSync(descriptor);
  }
}
