import { QuotingError, UserError } from '../errors';
import { columnError, listNames, namesFor } from './columns';
import { type CsvRecord, filledCells, RecordAssembler } from './csv-records';
import type { Piece } from './pieces';

const SEPARATORS = [',', '\t', ';', '|'];

export interface CsvHeader extends CsvRecord {
  separator: string;
}

interface Candidate extends CsvHeader {
  /** How many of the needed columns it has. */
  matches: number;
  isTitle: boolean;
}

/** Finds the header and its separator in a file's first lines. Returns undefined if they are all blank. */
export function findHeader(
  file: string,
  lines: Piece[],
  columns: string[],
  usualSeparator: string,
): CsvHeader | undefined {
  const candidates = [...new Set([usualSeparator, ...SEPARATORS])].flatMap((separator) =>
    possibleHeaders(recordsOf(file, lines, separator), columns).map(
      (record): Candidate => ({
        ...record,
        separator,
        matches: columns.filter((column) => namesFor(column, record.cells).length > 0).length,
      }),
    ),
  );
  const [best] = candidates.sort((a, b) => b.matches - a.matches || filledCells(b) - filledCells(a));
  if (!best) {
    // Either the lines are blank, or the header opens a quote that never closes.
    const assembler = new RecordAssembler(file, usualSeparator);
    for (const line of lines) assembler.add(line);
    assembler.end();
    return undefined;
  }
  const header = best.matches > 0 ? best : likeliestHeader(candidates);
  const error = header.error ?? columnError(columns, header.cells, 'column');
  if (!error) return header;
  // In a file with no header, the names that it lists are a row's values.
  const place = `${file}, line ${header.line}`;
  throw new QuotingError(`${place}: There is no header with the columns ${listNames(columns)}.`, `${place}: ${error}`);
}

/** With no name to go by, it is the top row that is not a title. The widest might be data, unfit for a message. */
function likeliestHeader(widestFirst: Candidate[]): Candidate {
  const topFirst = widestFirst.toSorted((a, b) => a.line - b.line);
  return topFirst.find((candidate) => !candidate.isTitle) ?? (topFirst[0] as Candidate);
}

/** The first record, and any that has only titles above it, which are narrower than a header. */
function possibleHeaders(records: CsvRecord[], columns: string[]) {
  const headers: (CsvRecord & { isTitle: boolean })[] = [];
  let widestAbove = 0;
  for (const [index, record] of records.entries()) {
    const width = filledCells(record);
    // In a table of one column, only a blank line tells the title from the header.
    const underLoneTitle = index === 1 && widestAbove === 1 && record.line > (records[0] as CsvRecord).line + 1;
    if (width > widestAbove || underLoneTitle)
      headers.push({ ...record, isTitle: looksLikeTitle(record, records[index + 1]) });
    widestAbove = Math.max(widestAbove, width);
  }
  return columns.length === 0 ? headers.slice(0, 1) : headers;
}

function looksLikeTitle(record: CsvRecord, next: CsvRecord | undefined): boolean {
  return filledCells(record) === 1 && (record.cells.length > 1 || (next !== undefined && next.line > record.line + 1));
}

function recordsOf(file: string, lines: Piece[], separator: string): CsvRecord[] {
  const assembler = new RecordAssembler(file, separator);
  const records: CsvRecord[] = [];
  try {
    for (const line of lines) {
      const record = assembler.add(line);
      if (record && filledCells(record) > 0) records.push(record);
    }
  } catch (error) {
    // The wrong separator can make good quotes look broken. If they are broken, reading the rows will say so.
    if (!(error instanceof UserError)) throw error;
  }
  return records;
}
