import type { ResultFormat, TextResultFormat } from '../contracts/run';
import { UserError } from '../errors';
import type { RowResult } from './columns';

/** Makes one file's content, before any gzip. */
export interface ResultWriter {
  /** What the file begins with, which may be nothing. */
  readonly header: string;
  write(results: RowResult[]): string | Buffer;
  end?(): Buffer;
}

const FORMAT_BY_EXTENSION: [RegExp, TextResultFormat][] = [
  [/\.(flat\.jsonl|ndjson)(\.gz)?$/i, 'flat'],
  [/\.jsonl(\.gz)?$/i, 'openai'],
  [/\.csv(\.gz)?$/i, 'csv'],
];

export function findFormat(path: string): ResultFormat | undefined {
  if (/\.parquet$/i.test(path)) return 'parquet';
  const format = FORMAT_BY_EXTENSION.find(([extension]) => extension.test(path))?.[1];
  return format && /\.gz$/i.test(path) ? `${format}.gz` : format;
}

export function formatOfPath(path: string): ResultFormat {
  const format = findFormat(path);
  if (format) return format;
  throw new UserError(
    `${path}: The extension names no result format. Use .jsonl for OpenAI's Batch output, .flat.jsonl or .ndjson ` +
      'for flat JSON Lines, or .csv for a spreadsheet, each with or without .gz; or .parquet.',
  );
}

export function withoutGzip(format: ResultFormat): TextResultFormat | 'parquet' {
  return format.replace('.gz', '') as TextResultFormat | 'parquet';
}
