import { QuotingError } from '../errors';
import { listNames } from '../json';
import { columnError, namesFor } from './columns';

/** A row of a CSV file or a sheet. */
export interface TableRecord {
  line: number;
  cells: string[];
  error?: string;
}

/** The header is looked for in this many lines, counted from the first with text. */
export const HEAD_LINES = 50;

interface Candidate<Header extends TableRecord> {
  record: Header;
  /** How many of the needed columns it has. */
  matches: number;
  isTitle: boolean;
}

/**
 * Finds the header among a table's first records, of which there is one list for each way to read them.
 * Returns undefined if they are all blank.
 */
export function findHeader<Header extends TableRecord>(
  file: string,
  readings: Header[][],
  columns: string[],
  advice = '',
): Header | undefined {
  const candidates = readings.flatMap((records) => possibleHeaders(records.filter(filledCells), columns));
  const [best] = candidates.sort((a, b) => b.matches - a.matches || filledCells(b.record) - filledCells(a.record));
  if (!best) return undefined;
  const header = (best.matches > 0 ? best : likeliestHeader(candidates)).record;
  const error = header.error ?? columnError(columns, header.cells, 'column');
  if (!error) return header;
  // In a file with no header, the names that it lists are a row's values.
  const place = `${file}, line ${header.line}`;
  throw new QuotingError(
    `${place}: There is no header with the columns ${listNames(columns)}.${advice}`,
    `${place}: ${error}${advice}`,
  );
}

/** With no name to go by, it is the top row that is not a title. The widest might be data, unfit for a message. */
function likeliestHeader<Header extends TableRecord>(widestFirst: Candidate<Header>[]): Candidate<Header> {
  const topFirst = widestFirst.toSorted((a, b) => a.record.line - b.record.line);
  return topFirst.find((candidate) => !candidate.isTitle) ?? (topFirst[0] as Candidate<Header>);
}

/** The first record, and any that has only titles above it, which are narrower than a header. */
function possibleHeaders<Header extends TableRecord>(records: Header[], columns: string[]): Candidate<Header>[] {
  const headers: Candidate<Header>[] = [];
  let widestAbove = 0;
  for (const [index, record] of records.entries()) {
    const width = filledCells(record);
    // In a table of one column, only a blank line tells the title from the header.
    const underLoneTitle = index === 1 && widestAbove === 1 && record.line > (records[0] as TableRecord).line + 1;
    if (width > widestAbove || underLoneTitle) {
      const matches = columns.filter((column) => namesFor(column, record.cells).length > 0).length;
      headers.push({ record, matches, isTitle: looksLikeTitle(record, records[index + 1]) });
    }
    widestAbove = Math.max(widestAbove, width);
  }
  return columns.length === 0 ? headers.slice(0, 1) : headers;
}

function looksLikeTitle(record: TableRecord, next: TableRecord | undefined): boolean {
  return filledCells(record) === 1 && (record.cells.length > 1 || (next !== undefined && next.line > record.line + 1));
}

function filledCells(record: TableRecord): number {
  return record.cells.filter((cell) => cell.trim() !== '').length;
}
