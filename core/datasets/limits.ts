import { UserError } from '../errors';
import { inFull } from '../json';

const MB = 1024 ** 2;
const GB = 1024 ** 3;

export const LIMITS = {
  rows: 10_000_000,
  documents: 100_000,
  groups: 2_000_000,
  /** Of the columns that are read of groups' members. The dataset is read once more for each `groupPassBytes`. */
  groupedBytes: 2 * GB,
  groupPassBytes: 256 * MB,
  /** Holds for the files as stored, and again for their text after gunzip. */
  datasetBytes: 20 * GB,
  rowBytes: 10 * MB,
  /** How far a reader follows an oversized row in search of the next one. */
  runawayRowBytes: 50 * MB,
  /** The needed columns of one Parquet row group are in memory together. */
  rowGroupBytes: 512 * MB,
  /** Leaves room for the million empty rows that a spreadsheet may export. */
  linesBetweenRows: 2_000_000,
  /** As stored. A workbook is held in memory, and its sheet is unzipped as it is read. */
  workbookBytes: 128 * MB,
  sheetBytes: GB,
  /** A workbook's shared strings are in memory together. */
  sharedStringBytes: 256 * MB,
  /** A PDF or Word file, as stored. */
  documentBytes: 50 * MB,
  /** A Word file's XML is parsed whole, into many times its size. */
  wordXmlBytes: 16 * MB,
  pdfPages: 2_000,
} as const;

export const ROW_TOO_LARGE = `The row is larger than ${sizeInWords(LIMITS.rowBytes)}. Shorten it or split it into several rows.`;

export function sizeInWords(bytes: number): string {
  return bytes >= GB ? `${bytes / GB} GB` : `${bytes / MB} MB`;
}

export function checkDatasetBytes(bytes: number): void {
  if (bytes > LIMITS.datasetBytes) throw datasetTooLarge(`${sizeInWords(LIMITS.datasetBytes)} of data`);
}

export function checkCount(what: 'rows' | 'documents' | 'groups', count: number): void {
  if (count > LIMITS[what]) throw datasetTooLarge(`${inFull(LIMITS[what])} ${what}`);
}

export function checkRunawayRow(bytes: number, file: string, line: number, advice = ''): void {
  if (bytes <= LIMITS.runawayRowBytes) return;
  throw new UserError(
    `${file}, line ${line}: The row has not ended after ${sizeInWords(LIMITS.runawayRowBytes)}, and a row may hold ` +
      `${sizeInWords(LIMITS.rowBytes)}. Shorten it, or look there for a quote or bracket that is never closed.${advice}`,
  );
}

function datasetTooLarge(limit: string): UserError {
  return new UserError(`The dataset has more than ${limit}, which is the limit. Split it into several runs.`);
}
