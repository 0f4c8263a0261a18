import Papa from 'papaparse';
import type { ResultFormat } from '../contracts/run';
import { UserError } from '../errors';
import type { ResultShape } from '../storage/records/prepared';
import { fieldOf, freeNames, type RowResult, resultTable } from './columns';

export interface ResultWriter {
  /** What the file begins with, which may be nothing. */
  header: string;
  /** One result, with its line end. */
  line(result: RowResult): string;
}

/** Without this, Excel reads UTF-8 in the machine's legacy code page. */
const BYTE_ORDER_MARK = '\uFEFF';

/** Text that a spreadsheet would run. A signed number such as -3 is not among it. */
const FORMULA = /^(?![+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r])/;

export function resultWriter(format: ResultFormat, shape: ResultShape): ResultWriter {
  return { openai: openAiWriter, flat: flatWriter, csv: csvWriter }[format](shape);
}

export function formatOfPath(path: string): ResultFormat {
  if (/\.(flat\.jsonl|ndjson)$/i.test(path)) return 'flat';
  if (/\.jsonl$/i.test(path)) return 'openai';
  if (/\.csv$/i.test(path)) return 'csv';
  throw new UserError(
    `${path}: The extension names no result format. Use .jsonl for OpenAI's Batch output, ` +
      '.flat.jsonl or .ndjson for flat JSON Lines, or .csv for a spreadsheet.',
  );
}

function openAiWriter(shape: ResultShape): ResultWriter {
  const names = freeNames(shape.carried, 'input_', ['id', 'custom_id', 'status', 'error', 'unmet', 'response']);
  const carriedKeys = names.map((name) => `,${JSON.stringify(name)}:`);
  return {
    header: '',
    line({ id, status, error, carried, unmet, reply, failedReply }) {
      let line = `{"id":${toJson(`batch_req_${id}`)},"custom_id":${toJson(id)},"status":"${status}"`;
      for (const [index, name] of shape.carried.entries()) line += carriedKeys[index] + toJson(fieldOf(carried, name));
      if (shape.expectations) line += `,"unmet":${toJson(unmet)}`;
      const response = reply === undefined ? 'null' : `{"status_code":200,"request_id":"","body":${reply}}`;
      return `${line},"response":${response},"error":${toJson(failedReply ? { ...error, body: JSON.parse(failedReply) } : error)}}\n`;
    },
  };
}

function flatWriter(shape: ResultShape): ResultWriter {
  const table = resultTable(shape);
  const keys = table.names.map((name) => `${JSON.stringify(name)}:`);
  return {
    header: '',
    line(result) {
      const members = table.cells(result).map((cell, index) => keys[index] + toJson(cell));
      return `{${members.join(',')}}\n`;
    },
  };
}

function csvWriter(shape: ResultShape): ResultWriter {
  const table = resultTable(shape);
  return { header: BYTE_ORDER_MARK + csvLine(table.names), line: (result) => csvLine(table.cells(result)) };
}

function csvLine(cells: unknown[]): string {
  const scalars = cells.map((cell) => (typeof cell === 'object' && cell !== null ? toJson(cell) : cell));
  // Some spreadsheets also split at these, which would let a formula begin in the middle of a bare value.
  const quotes = (cell: unknown) => typeof cell === 'string' && /[;\t]/.test(cell);
  return `${Papa.unparse([scalars], { escapeFormulae: FORMULA, quotes })}\r\n`;
}

function toJson(value: unknown): string {
  return JSON.stringify(value ?? null);
}
