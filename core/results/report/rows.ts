import { describeRejection } from '../../gates/gate';
import { shorten } from '../../json';
import { type CompletionMessage, readChoice, textIn } from '../../providers/replies/answer';
import { choiceAsText } from '../../providers/replies/fields';
import type { RowLine } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { ErrorGroup } from '../../storage/records/summary';
import { visitFields } from '../field-counts';
import type { CollectedRow } from '../row-results';
import type { FieldSpread, Message, Report, ReportRow, RowStatus } from './data';
import type { ListedRow } from './listing';
import { fitTexts, openingsOf, withoutOpenings } from './texts';

export const MAX_ID = 120;
const MAX_MESSAGES = 3;
const MAX_VALUE = 200;

interface TableOptions {
  readonly errors: ErrorGroup[];
  readonly fields: FieldSpread[];
  readonly showText: boolean;
}

/** What the page gets of the rows. Without `showText` that is nothing of their prompts, answers or columns. */
export async function tableOf(
  chunks: AsyncIterable<ListedRow[]>,
  prepared: PreparedRun,
  { errors, fields, showText }: TableOptions,
): Promise<Pick<Report, 'rows' | 'openings'>> {
  const rows: ReportRow[] = [];
  let openings: string[] | undefined;
  for await (const listed of chunks) {
    const prompts = showText ? listed.map(({ line }) => promptOf(prepared, line)) : [];
    openings ??= openingsOf(prompts.filter((prompt) => prompt.length > 0));
    for (const [index, { result }] of listed.entries()) {
      const row = withoutText(result, errors);
      if (showText) addText(row, result, withoutOpenings(prompts[index] ?? [], openings), fields);
      rows.push(row);
    }
    fitTexts(rows);
  }
  return { rows, openings: openings ?? [] };
}

function withoutText(result: CollectedRow, errors: ErrorGroup[]): ReportRow {
  const { id, from, answer, bill = answer?.bill, notes, verdict, error, cause } = result;
  return {
    id: shorten(id, MAX_ID),
    status: statusOf(result),
    reused: (answer && from === 'earlier run') || undefined,
    repairs: notes?.repairs,
    fallback: notes?.fallback?.model,
    way: notes?.saving && result.way,
    inputTokens: bill?.inputTokens,
    outputTokens: bill?.outputTokens,
    group: error && cause ? groupOf(errors, error.code, cause) : undefined,
    missed: verdict?.missed,
    error: verdict?.missed ? `Missed expectation ${verdict.missed.map((index) => index + 1).join(', ')}` : cause,
  };
}

function addText(row: ReportRow, result: CollectedRow, prompt: Message[], fields: FieldSpread[]): void {
  const { reply = result.failedReply, carried, verdict, error, labels, json } = result;
  const choice = reply === undefined ? undefined : JSON.parse(reply).choices?.[0];
  row.error = verdict?.missed ? describeRejection(verdict) : error?.message;
  row.prompt = prompt;
  row.answer = choice ? choiceAsText(readChoice(choice)) || textIn(choice.message?.refusal) : undefined;
  row.carried = carried && JSON.stringify(carried);
  row.labels = labels;
  if (json === undefined || fields.length === 0) return;
  const values = fields.map(() => new Set<string | number>());
  visitFields(json, (name, value) => {
    if (String(value).length <= MAX_VALUE) values[fields.findIndex((field) => field.name === name)]?.add(value);
  });
  row.values = values.map((each) => [...each]);
}

/** Past a limit, causes are grouped by their code alone. */
function groupOf(errors: ErrorGroup[], code: string, cause: string): number {
  const exact = errors.findIndex((group) => group.code === code && group.cause === cause);
  return exact < 0 ? errors.findIndex((group) => group.code === code) : exact;
}

function promptOf({ shared }: PreparedRun, { request }: RowLine): Message[] {
  const messages: CompletionMessage[] = request ? (JSON.parse(request).messages ?? shared.messages) : [];
  return messages.slice(-MAX_MESSAGES).map(({ role = '', content }) => ({ role, text: textIn(content) }));
}

function statusOf({ status, verdict }: CollectedRow): RowStatus {
  if (status !== 'succeeded') return status;
  return verdict?.status === 'rejected' ? 'rejected' : 'answered';
}
