import { posix } from 'node:path';
import { UserError } from '../errors';
import { type DatasetFormat, type SpellOption, spellPlainly } from './options';
import type { SourceFile } from './rows';

const FORMAT_BY_EXTENSION: Record<string, DatasetFormat> = {
  '.csv': 'csv',
  '.tsv': 'tsv',
  '.tab': 'tsv',
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.json': 'json',
  '.parquet': 'parquet',
  '.xlsx': 'xlsx',
  '.xlsm': 'xlsx',
};

/** What Spark, Hadoop, Office, file managers and the S3 console leave beside the data. */
const CLUTTER = [
  /(^|\/)(\.|~\$|_temporary\/|__MACOSX\/)/,
  /(^|\/)(_SUCCESS|_metadata|_common_metadata|_(started|committed)_\w+|Thumbs\.db|desktop\.ini)$/,
  /(\/|_\$folder\$|^)$/,
];

/** Only a table's log says which of its files and rows are current. */
const TABLE_LOGS = {
  'Delta Lake': /(^|\/)_delta_log(\/|$)/,
  'Apache Hudi': /(^|\/)\.hoodie(\/|$)/,
  'Apache Iceberg': /(^|\/)metadata\/(v\d+|\d+-[\w-]+)(\.gz)?\.metadata\.json(\.gz)?$/,
};

/** The table format whose log this file or folder belongs to. A listing must keep it, even if it looks like clutter. */
export function tableFormatOf(name: string): string | undefined {
  return Object.entries(TABLE_LOGS).find(([, pattern]) => pattern.test(name))?.[0];
}

export function isClutter(name: string): boolean {
  return CLUTTER.some((pattern) => pattern.test(name));
}

export function isGzipped(name: string): boolean {
  return /\.gz$/i.test(name);
}

/** In lower case, and without `.gz`. */
export function extensionOf(name: string): string {
  return posix.extname(name.toLowerCase().replace(/\.gz$/, ''));
}

export function formatOfName(name: string): DatasetFormat | undefined {
  return FORMAT_BY_EXTENSION[extensionOf(name)];
}

/** Decides which of the listed files hold rows, and in what format. */
export function chooseFiles(
  listed: SourceFile[],
  options: { format?: DatasetFormat; folder: boolean; spellOption?: SpellOption },
): { files: SourceFile[]; format: DatasetFormat } {
  if (options.folder) refuseTables(listed);
  const files = options.folder ? listed.filter((file) => !isClutter(file.name)) : listed;
  const format = options.format ?? commonFormat(files, options.folder, options.spellOption ?? spellPlainly);
  // Parts may have no extension at all, as Athena's do. Where some have the right one, the rest are not parts.
  const parts = files.filter((file) => formatOfName(file.name) === format);
  return { files: parts.length > 0 ? parts : files, format };
}

function refuseTables(files: SourceFile[]): void {
  const log = files.find(({ name }) => tableFormatOf(name));
  if (!log) return;
  throw new UserError(
    `The dataset is a table in the ${tableFormatOf(log.name)} format (it has ${log.name}), whose files also hold ` +
      'deleted and outdated rows. Export the table to plain Parquet or CSV, and use that.',
  );
}

function commonFormat(files: SourceFile[], folder: boolean, spell: SpellOption): DatasetFormat {
  const [first] = files;
  if (!first) return 'documents';
  const format = formatOfName(first.name);
  const different = files.find((file) => formatOfName(file.name) !== format);
  if (different) {
    throw new UserError(
      `The dataset mixes kinds of files, such as ${first.name} and ${different.name}. Set its format: ` +
        `${spell('format', format ?? formatOfName(different.name) ?? '')} reads only those files, and ` +
        `${spell('format', 'documents')} makes a row of every file.`,
    );
  }
  if (format) return format;
  if (folder) return 'documents';
  throw new UserError(
    `${first.name}: The extension is not .csv, .tsv, .jsonl, .json, .parquet or .xlsx. Save the file in one of these ` +
      `formats, or set its format: ${spell('format', 'lines')} makes a row of each line, and ` +
      `${spell('format', 'documents')} makes one row of the whole file.`,
  );
}
