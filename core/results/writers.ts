import Papa from 'papaparse';
import type { ResultFormat } from '../contracts/run';
import type { ResultShape } from '../storage/records/prepared';
import { fieldOf, freeNames, RERUN_COLUMN, type ResultTable, resultTable } from './columns';
import { type ResultWriter, withoutGzip } from './formats';
import { type KeepsValue, withInputs } from './rerun';

/** Without this, Excel reads UTF-8 in the machine's legacy code page. */
const BYTE_ORDER_MARK = '\uFEFF';

/** Text that a spreadsheet would run. A signed number such as -3 is not among it. */
export const FORMULA = /^(?![+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r])/;

/** UTF-8 has no form for half a surrogate pair. */
const keepsText: KeepsValue = (value, type) => type === 'string' && typeof value === 'string' && !/\p{Cs}/u.test(value);
const keepsInCsv: KeepsValue = (value) => keepsText(value, 'string') && !FORMULA.test(value as string);

/** With `forRerun`, the file also holds what running its rows again needs. */
export async function resultWriter(format: ResultFormat, shape: ResultShape, forRerun = false): Promise<ResultWriter> {
  const complete = (table: ResultTable, keeps: KeepsValue = () => true): ResultTable =>
    forRerun ? withInputs(table, shape, keeps) : table;
  switch (withoutGzip(format)) {
    case 'openai':
      return jsonLinesWriter(complete(openAiTable(shape)));
    case 'flat':
      return jsonLinesWriter(complete(resultTable(shape)));
    case 'csv':
      return csvWriter(complete(resultTable(shape), keepsInCsv), forRerun ? shape.inputs : undefined);
    case 'parquet':
      return (await import('./parquet')).parquetWriter(complete(resultTable(shape), keepsText));
  }
}

/** JSON text that is written as it is. */
class RawJson {
  public constructor(public readonly text: string) {}
}

function openAiTable({ carried, expectations, savings }: ResultShape): ResultTable {
  const own = ['id', 'custom_id', 'status', 'error', 'unmet', 'response', RERUN_COLUMN];
  const carriedNames = freeNames(carried, 'input_', own);
  const names = ['id', 'custom_id', 'status', ...carriedNames, ...(expectations ? ['unmet'] : []), 'response', 'error'];
  if (savings) names.push(...freeNames(['way'], 'result_', carriedNames));
  return {
    names,
    carriedNames,
    types: names.map(() => 'json'),
    cells: ({ id, status, error, carried: values, unmet, reply, failedReply, way }) => [
      `batch_req_${id}`,
      id,
      status,
      ...carried.map((name) => fieldOf(values, name)),
      ...(expectations ? [unmet] : []),
      reply && new RawJson(`{"status_code":200,"request_id":"","body":${reply}}`),
      failedReply ? { ...error, body: JSON.parse(failedReply) } : error,
      ...(savings ? [way] : []),
    ],
  };
}

function jsonLinesWriter({ names, cells }: ResultTable): ResultWriter {
  const keys = names.map((name) => `${JSON.stringify(name)}:`);
  const member = (cell: unknown, index: number): string => keys[index] + toJson(cell);
  return { header: '', write: (results) => results.map((row) => `{${cells(row).map(member).join(',')}}\n`).join('') };
}

/** `exactNames` are the user's own words, which a reader must find in the header. */
function csvWriter({ names, cells }: ResultTable, exactNames: string[] = []): ResultWriter {
  const header = names.map((name) => csvLines([[name]], !exactNames.includes(name)).slice(0, -2)).join(',');
  return { header: `${BYTE_ORDER_MARK}${header}\r\n`, write: (results) => csvLines(results.map(cells)) };
}

function csvLines(rows: unknown[][], escapesFormulas = true): string {
  if (rows.length === 0) return '';
  const scalars = rows.map((row) => row.map((cell) => (typeof cell === 'object' && cell ? toJson(cell) : cell)));
  // Some spreadsheets also split at these, which would let a formula begin in the middle of a bare value.
  const quotes = (cell: unknown) => typeof cell === 'string' && /[;\t]/.test(cell);
  return `${Papa.unparse(scalars, { escapeFormulae: escapesFormulas && FORMULA, quotes })}\r\n`;
}

function toJson(value: unknown): string {
  return value instanceof RawJson ? value.text : JSON.stringify(value ?? null);
}
