// Result files as the rows of a later job. Every format gives the same names, those of flat results.

import type { ColumnInfo } from '../datasets/columns';
import { chooseFiles } from '../datasets/formats';
import { type ReadOptions, readDataset } from '../datasets/read';
import type { Row, SourceFile } from '../datasets/rows';
import { isObject, type JsonObject, parseJson } from '../json';
import { parseAnswerJson } from '../json-digits';
import { type Completion, readAnswer } from '../providers/replies/answer';
import { asText } from '../providers/replies/fields';
import { resultTable } from './columns';
import { isAboutRun } from './shape';
import { FORMULA } from './writers';

const OPENAI_COLUMNS = ['id', 'custom_id', 'status', 'unmet', 'response', 'error'];

/** Reads result files in any format, with every column. */
export async function* readResults(
  files: SourceFile[],
  { folder, onColumn }: Pick<ReadOptions, 'folder' | 'onColumn'>,
): AsyncIterable<Row[]> {
  const isCsv = chooseFiles(files, { folder }).format === 'csv';
  const declared = new Map<string, ColumnInfo>();
  const options = {
    folder,
    columns: [],
    allColumns: true,
    onColumn: (column: ColumnInfo) => declared.set(column.name, column),
  };
  const told = new Set<string>();
  for await (const rows of readDataset(files, options)) {
    for (const row of rows) {
      if ('error' in row) continue;
      row.values = isCsv ? fromCsv(row.values) : isOpenAiLine(row.values) ? fromOpenAi(row.values) : row.values;
      for (const name of onColumn ? Object.keys(row.values) : [])
        if (!told.has(name) && told.add(name) && !isAboutRun(name, row.values))
          onColumn?.(declared.get(name) ?? { name });
    }
    yield rows;
  }
}

export function isOpenAiLine(line: JsonObject): boolean {
  return line.id === `batch_req_${line.custom_id}`;
}

/** A CSV cell without the quote that keeps a spreadsheet from running it. */
export function unguarded(cell: string): string {
  return cell.startsWith("'") && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell;
}

/** Gives the answer's fields their types again. */
function fromCsv(cells: JsonObject): JsonObject {
  for (const [name, cell] of Object.entries(cells)) cells[name] = unguarded(String(cell));
  const json = parseAnswerJson(String(cells.content));
  for (const [field, value] of Object.entries(isObject(json) ? json : {}))
    for (const name of [field, `answer_${field}`]) if (cells[name] === asText(value ?? '')) cells[name] = value;
  if (typeof cells.unmet === 'string') cells.unmet = parseJson(cells.unmet) ?? cells.unmet;
  return cells;
}

function fromOpenAi(line: JsonObject): JsonObject {
  const { custom_id: id, status, unmet, response } = line;
  const body = isObject(response) ? (response.body as Completion) : undefined;
  const answer = body && readAnswer(body);
  const json = answer && parseAnswerJson(answer.content);
  const { names, cells } = resultTable({
    carried: Object.keys(line).filter((name) => !OPENAI_COLUMNS.includes(name)),
    fields: Object.keys(isObject(json) ? json : {}),
    json: json !== undefined,
    tools: Boolean(answer?.toolCalls.length),
    choices: answer?.choices.length ?? 1,
    logprobs: Boolean(answer?.logprobs?.length),
    expectations: unmet !== undefined,
  });
  const values = cells({
    id: String(id),
    status: status as 'succeeded',
    carried: line,
    reply: body && JSON.stringify(body),
    model: answer?.model,
    unmet: unmet as string[],
    calls: 0,
  });
  return Object.fromEntries(names.map((name, index) => [name, values[index]]));
}
