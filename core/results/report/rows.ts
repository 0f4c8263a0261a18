import { describeRejection } from '../../gates/gate';
import { shorten } from '../../json';
import { readChoice, textIn } from '../../providers/replies/answer';
import { choiceAsText, jsonOf } from '../../providers/replies/fields';
import type { Example, Summary } from '../../storage/records/summary';
import type { CollectedRow } from '../row-results';
import type { ReportRow, RowStatus } from './data';
import { type FieldValue, fieldValues } from './fields';
import { type SampledRow, sampleSize } from './sample';

export const MAX_ID = 120;
export const MAX_ERROR = 900;
const MAX_MESSAGES = 3;
/** Characters for one kind of text, such as the answers, in one row and in all rows together. */
const TEXT_PER_ROW = 20_000;
const TEXT_PER_PAGE = 800_000;

export function textLengthFor(rows: number): number {
  return Math.min(TEXT_PER_ROW, Math.floor(TEXT_PER_PAGE / sampleSize(rows)));
}

/** What the page gets of a row. Without `textLength` that is nothing of its prompt, its answer or its columns. */
export function showRow(sampled: SampledRow, textLength: number | undefined): { row: ReportRow; fields: FieldValue[] } {
  const { result, messages, isTypical } = sampled;
  const { id, from, answer, reply, carried, verdict, error, cause } = result;
  const row: ReportRow = {
    id: shorten(id, MAX_ID),
    status: statusOf(result),
    reused: (answer && from === 'earlier run') || undefined,
    inputTokens: answer?.bill?.inputTokens,
    outputTokens: answer?.bill?.outputTokens,
    error: verdict?.missed ? `Missed expectation ${verdict.missed.map((index) => index + 1).join(', ')}` : cause,
  };
  if (textLength === undefined) return { row, fields: [] };

  const choice = reply === undefined ? undefined : readChoice(JSON.parse(reply).choices[0]);
  const message = verdict?.missed ? describeRejection(verdict) : error?.message;
  const prompt = messages.slice(-MAX_MESSAGES).map(({ role = '', content }, index, { length }) => ({
    role,
    // The last message is usually the one that sets the row apart.
    text: shorten(textIn(content), index === length - 1 ? textLength : textLength / 4),
  }));
  return {
    row: {
      ...row,
      error: message && shorten(message, Math.min(MAX_ERROR, textLength)),
      prompt,
      answer: choice && shorten(choiceAsText(choice), textLength),
      carried: carried && shorten(JSON.stringify(carried), textLength / 2),
    },
    fields: choice && isTypical ? fieldValues(jsonOf(choice)) : [],
  };
}

/** Adds the summary's examples from chunks that were not read, so that rare trouble is in the table too. */
export function withExamples(rows: ReportRow[], { rejections, errors }: Summary, showText: boolean): ReportRow[] {
  const rowOf = ({ id, message }: Example, status: RowStatus, cause?: string): ReportRow => ({
    id: shorten(id, MAX_ID),
    status,
    error: showText ? shorten(message, MAX_ERROR) : cause,
  });
  const examples = [
    ...rejections.map((example) => rowOf(example, 'rejected')),
    ...errors.flatMap(({ examples, cause }) => examples.map((example) => rowOf(example, 'failed', cause))),
  ];
  return [...rows, ...examples.filter(({ id, status }) => !rows.some((row) => row.id === id && row.status === status))];
}

function statusOf({ status, verdict }: CollectedRow): RowStatus {
  if (status !== 'succeeded') return status;
  return verdict?.status === 'rejected' ? 'rejected' : 'answered';
}
