import { UserError } from '../errors';

export const DATASET_FORMATS = ['csv', 'tsv', 'jsonl', 'json', 'lines', 'parquet', 'xlsx', 'documents'] as const;
export type DatasetFormat = (typeof DATASET_FORMATS)[number];

/** What a user can say about how a dataset is read. It is plain data, which hosts pass on whole. */
export interface DatasetOptions {
  /** By default, the files' extensions decide. */
  readonly format?: DatasetFormat;
  /** A name from the WHATWG Encoding standard, such as `windows-1252`. A byte-order mark overrides it. */
  readonly encoding?: string;
  /** How a quote is written inside a quoted value: `quote`, `backslash`, or `none` where nothing is quoted. */
  readonly escape?: string;
  /** A workbook's sheet, by name or by number from 1. */
  readonly sheet?: string;
  /** The field of a JSON object that holds the list of rows. Dots lead into nested objects. */
  readonly records?: string;
}

/** Picks the options that are set out of flags, props or a spec. */
export function datasetOptionsOf({
  format,
  encoding,
  escape: quoting,
  sheet,
  records,
}: DatasetOptions): DatasetOptions {
  const options = { format, encoding, escape: quoting, sheet, records };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

/** Names a file's rows, of which a workbook or a JSON object may have several sets. */
export function sourceName(path: string, { sheet, records }: DatasetOptions): string {
  return (sheet ?? records) === undefined ? path : `${path}#${sheet ?? records}`;
}

/** Writes an option as the host's users type it, for messages. */
export type SpellOption = (name: keyof DatasetOptions, value: string) => string;

export const spellPlainly: SpellOption = (name, value) => `${name}: ${JSON.stringify(value)}`;

export type Escape = 'quote' | 'backslash' | 'none';

const ESCAPES = new Map<string, Escape>([
  ['quote', 'quote'],
  ['"', 'quote'],
  ['backslash', 'backslash'],
  ['\\', 'backslash'],
  ['none', 'none'],
]);

const FORMATS_OF_OPTION = {
  encoding: ['csv', 'tsv', 'jsonl', 'json', 'lines', 'documents'],
  escape: ['csv', 'tsv'],
  sheet: ['xlsx'],
  records: ['json', 'jsonl'],
};

export function escapeOf(options: DatasetOptions): Escape {
  return ESCAPES.get(options.escape ?? 'quote') as Escape;
}

/** Refuses an unknown value and, once the format is known, an option that would do nothing. */
export function checkDatasetOptions(options: DatasetOptions, spell = spellPlainly): void {
  const { format, encoding } = options;
  if (!escapeOf(options))
    throw new UserError(`${spell('escape', `${options.escape}`)} is not known. Use quote, backslash or none.`);
  try {
    new TextDecoder(encoding);
  } catch {
    throw new UserError(
      `${spell('encoding', `${encoding}`)} is not known. Use a name such as windows-1252, shift_jis or utf-16le.`,
    );
  }
  for (const name of Object.keys(FORMATS_OF_OPTION) as (keyof typeof FORMATS_OF_OPTION)[]) {
    const value = options[name];
    if (value === undefined || !format || FORMATS_OF_OPTION[name].includes(format)) continue;
    throw new UserError(
      `${spell(name, value)} applies to ${FORMATS_OF_OPTION[name].join(', ')}, but the dataset is read as ${format}. ` +
        'Remove it, or set the format.',
    );
  }
}
