import { isObject } from '../json';
import { parseAnswerJson } from '../json-digits';
import type { Bill } from '../providers/prices/spend';
import { type Answer, type Choice, readAnswer } from '../providers/replies/answer';
import { confidenceOf } from '../providers/replies/unpack';
import type { ColumnType, ResultShape } from '../storage/records/prepared';

/** Only in the file of failed rows. */
export const RERUN_COLUMN = '_rerun';

export interface RowResult {
  id: string;
  carried?: Record<string, unknown>;
  /** The row's other values that its request was made from. Set only for the file of failed rows. */
  input?: Record<string, unknown>;
  /** A skipped row was never sent, because the run stopped. */
  status: 'succeeded' | 'failed' | 'skipped';
  error?: { code: string; message: string };
  /** A `chat.completion` as one line of JSON text, as it came. */
  reply?: string;
  /** The same for what the model said where that is no answer. */
  failedReply?: string;
  /** The model that gave either, by the name that it was asked under. */
  model?: string;
  /** How the answer was got, in a run with savings. */
  way?: string;
  /** The row's calls in this run, throttled ones aside, and what the provider reported for them. */
  calls: number;
  bill?: Bill;
  /** The expectations that did not hold. Undefined if there are none to check. */
  unmet?: string[];
}

/** A result with its reply parsed once for all the columns. */
interface Outcome {
  result: RowResult;
  answer?: Answer;
  json?: unknown;
}

interface Column {
  name: string;
  /** Text by default. */
  type?: ColumnType | null;
  read(outcome: Outcome): unknown;
}

const LATER_COLUMNS: readonly Column[] = [
  { name: 'model', read: ({ result }) => result.model },
  { name: 'calls', type: 'integer', read: ({ result }) => result.calls },
  {
    name: 'usd',
    type: 'number',
    // An answer that was bought with no usage reported has an unknown cost, and any other row without a bill has none.
    read: ({ result: { bill, calls, reply } }) => (bill ? bill.usd : calls > 0 && reply ? undefined : 0),
  },
];

/** The joint probability of the first choice's tokens. */
const CONFIDENCE: Column = {
  name: 'confidence',
  type: 'number',
  read: ({ result, answer }) => (result.reply ? confidenceOf(answer?.logprobs, []) : undefined),
};

const WAY: Column = { name: 'way', read: ({ result }) => result.way };

export interface ResultTable {
  readonly names: string[];
  readonly types: ColumnType[];
  /** The name of each carried column. */
  readonly carriedNames: string[];
  cells(result: RowResult): unknown[];
}

/** The columns that flat JSON Lines, CSV and Parquet share. */
export function resultTable(shape: ResultShape): ResultTable {
  const isJson = shape.json || shape.fields.length > 0;
  const leading: Column[] = [
    { name: 'id', read: ({ result }) => result.id },
    { name: 'status', read: ({ result }) => result.status },
    { name: 'error', read: ({ result }) => result.error?.message },
    { name: 'error_code', read: ({ result }) => result.error?.code },
  ];
  const content: Column = { name: 'content', read: ({ answer }) => answer?.content };
  const trailing = trailingColumns(shape, isJson);

  const ownNames = [...leading, content, ...trailing].map((column) => column.name).concat(RERUN_COLUMN);
  const fieldNames = freeNames(shape.fields, 'answer_', [...ownNames, ...shape.carried]);
  const carriedNames = freeNames(shape.carried, 'input_', [...ownNames, ...fieldNames]);
  const carried = shape.carried.map(
    (name, index): Column => ({
      name: carriedNames[index] as string,
      type: shape.carriedTypes?.[index],
      read: ({ result }) => fieldOf(result.carried, name),
    }),
  );
  const fields = shape.fields.map(
    (name, index): Column => ({
      name: fieldNames[index] as string,
      type: shape.fieldTypes?.[index],
      read: ({ json }) => fieldOf(json, name),
    }),
  );

  // These came after the first release, so a user's column of the same name keeps it.
  const later = [...LATER_COLUMNS, ...(shape.logprobs ? [CONFIDENCE] : []), ...(shape.savings ? [WAY] : [])].map(
    (column) => ({
      ...column,
      name: freeNames([column.name], 'result_', [...fieldNames, ...carriedNames])[0] as string,
    }),
  );

  const columns = [...leading, ...carried, content, ...fields, ...trailing, ...later];
  return {
    names: columns.map((column) => column.name),
    types: columns.map((column) => column.type ?? 'string'),
    carriedNames,
    cells(result) {
      const reply = result.reply ?? result.failedReply;
      const answer = reply === undefined ? undefined : readAnswer(JSON.parse(reply));
      const outcome = {
        result,
        answer,
        json: answer && isJson && result.reply ? parseAnswerJson(answer.content) : undefined,
      };
      return columns.map((column) => column.read(outcome) ?? null);
    },
  };
}

function trailingColumns(shape: ResultShape, isJson: boolean): Column[] {
  const describe = (choice: Choice) => ({
    content: choice.content,
    answer: isJson ? (parseAnswerJson(choice.content) ?? null) : undefined,
    tool_calls: shape.tools ? choice.toolCalls : undefined,
    finish_reason: choice.finishReason,
  });
  const columns: (Column | false)[] = [
    isJson && shape.fields.length === 0 && { name: 'answer', type: 'json', read: ({ json }) => json },
    shape.tools && { name: 'tool_calls', type: 'json', read: ({ answer }) => answer?.toolCalls },
    shape.choices > 1 && { name: 'choices', type: 'json', read: ({ answer }) => answer?.choices.map(describe) },
    shape.expectations && { name: 'unmet', type: 'string[]', read: ({ result }) => result.unmet },
    { name: 'finish_reason', read: ({ answer }) => answer?.finishReason },
    {
      name: 'input_tokens',
      type: 'integer',
      read: ({ result, answer }) => (result.bill ?? answer?.usage)?.inputTokens,
    },
    {
      name: 'output_tokens',
      type: 'integer',
      read: ({ result, answer }) => (result.bill ?? answer?.usage)?.outputTokens,
    },
  ];
  return columns.filter((column) => column !== false);
}

/** Prefixes each name that is taken until it is free. Letter case does not set names apart, as in Athena. */
export function freeNames(names: string[], prefix: string, takenNames: string[]): string[] {
  const taken = new Set(takenNames.map((name) => name.toLowerCase()));
  const wanted = new Set(names.map((name) => name.toLowerCase()));
  return names.map((name) => {
    let free = name;
    while (taken.has(free.toLowerCase()) || (free !== name && wanted.has(free.toLowerCase()))) free = prefix + free;
    taken.add(free.toLowerCase());
    return free;
  });
}

export function fieldOf(object: unknown, name: string): unknown {
  return isObject(object) && Object.hasOwn(object, name) ? object[name] : null;
}
