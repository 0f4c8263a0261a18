import type { ExpectationSpec } from '../gates/expectations';
import { judge, type Verdict } from '../gates/gate';
import { addBills, type Bill, type Spend } from '../providers/prices/spend';
import { type Completion, readChoice, readUsage } from '../providers/replies/answer';
import { describeFailure, isRowsOwn } from '../providers/replies/failures';
import { jsonOf } from '../providers/replies/fields';
import { EARLIER_RUNS } from '../storage/layout';
import {
  type AnswerLine,
  type AnswerNotes,
  byRow,
  type FailedTry,
  isFinal,
  type RowFacts,
  type RowLine,
} from '../storage/lines';
import type { Chunk, PreparedRun } from '../storage/records/prepared';
import type { RunFiles } from '../storage/run-files';
import { worstCaseOfRow } from './budget-to-finish';
import type { RowResult } from './columns';
import { wayOf } from './savings';
import { type Labels, labelsOf, scoredExpectations } from './scores';

/** A row's result, with what the summary and the report need besides. */
export interface CollectedRow extends RowResult {
  answer?: AnswerLine;
  /** Where its answer or failure came from, if not from its own calls in this run. */
  from?: 'earlier run' | 'duplicate';
  notes?: AnswerNotes;
  /** Why it failed, with nothing quoted from the prompt or the answer. */
  cause?: string;
  hasFailedBefore?: boolean;
  /** How many of its calls reported usage that cannot be true. */
  implausibleUsage: number;
  cachedTokens: number;
  verdict?: Verdict;
  /** The JSON in its answer. */
  json?: unknown;
  /** One pair for each scored expectation. */
  labels?: Labels[];
  /** The size of what is the row's own, and its worst case if a resume would send it. */
  bytes: number;
  worst?: Spend;
}

// Parsing every reply would cost more than the rest of collecting, so these tell which ones need it.
const HAS_CACHED_TOKENS = /"cached_tokens":\s*[1-9]/;
const MAY_HOLD_JSON = /[{[](?:\s|\\[nrt])*\\(?:"|u0022)|"arguments"/;

const SKIPPED = { code: 'skipped', message: 'The run ended before this row had an answer; resume it' };
const NOT_RETRIED =
  'It failed so in two runs and was not sent again; change its request, or set retryFailed (--retry-failed)';

export interface ChunkResults {
  readonly lines: RowLine[];
  /** Every row has a result, whatever happened to the run. It is made on demand, as a chunk's are too many to keep. */
  resultOf(row: number): CollectedRow;
}

export async function chunkResults(
  run: RunFiles,
  prepared: PreparedRun,
  attempt: number,
  chunk: number,
): Promise<ChunkResults> {
  const { rows: count, reused: reusedCount } = prepared.chunks[chunk] as Chunk;
  const { duplicates, failedBefore, shared } = prepared;
  const isOpen = reusedCount < count;
  const attempts = isOpen ? Array.from({ length: attempt }, (_, index) => index + 1) : [];
  const [lines, reused, bought, tries, earlier, sharedAnswers, sharedFailures] = await Promise.all([
    run.readRows(chunk),
    reusedCount > 0 ? run.readAnswers('reused', chunk).then(byRow) : [],
    isOpen ? run.readAnswers('answers', chunk).then(byRow) : [],
    Promise.all(attempts.map((each) => run.readFailures(each, chunk))),
    isOpen && failedBefore ? run.readFailures(EARLIER_RUNS, chunk).then(byRow) : [],
    isOpen && duplicates ? run.readAnswers(`shared/answers/${attempt}`, chunk).then(byRow) : [],
    isOpen && duplicates ? run.readFailures(attempt, chunk, 'shared/failures').then(byRow) : [],
  ]);
  const allTries = byRow(tries.flat());
  const failures = byRow(tries.at(-1)?.filter(isFinal) ?? []);
  const scored = scoredExpectations(prepared.spec.gate);
  const worstCaseOf = worstCaseOfRow(prepared);

  const resultOf = (row: number): CollectedRow => {
    const line = lines[row] as RowLine;
    const { facts } = line;
    const result: CollectedRow = {
      id: facts.id,
      carried: facts.carried,
      status: 'failed',
      calls: 0,
      implausibleUsage: 0,
      cachedTokens: 0,
      bytes: line.bytes,
    };
    for (const tried of allTries[row] ?? []) if (!tried.wasSkipped) addCall(result, tried.bill, tried.reply, tried);

    const [answer] = reused[row] ?? bought[row] ?? (facts.isDuplicate && sharedAnswers[row]) ?? [];
    const [earlierTry] = earlier[row] ?? [];
    const [ownFailure] = failures[row] ?? [];
    const [failedTry = earlierTry?.next ? undefined : earlierTry] =
      failures[row] ?? (facts.isDuplicate && sharedFailures[row]) ?? [];
    if (answer) {
      result.from = reused[row] ? 'earlier run' : bought[row] ? undefined : 'duplicate';
      addAnswer(result, answer, prepared, facts, scored);
      const other = result.notes?.fallback ?? result.notes?.saving?.cheaper;
      result.model = other?.model ?? shared.model ?? JSON.parse(line.request).model;
      if (prepared.shape.savings) result.way = wayOf(result.notes);
    } else if (facts.error) {
      result.error = { code: 'unreadable', message: facts.error };
      result.cause = 'The row cannot be read';
    } else if (failedTry) {
      result.from = ownFailure ? undefined : failedTry === earlierTry ? 'earlier run' : 'duplicate';
      result.hasFailedBefore = !ownFailure || (earlierTry !== undefined && isRepeat(earlierTry, ownFailure));
      addFailure(result, failedTry);
    } else {
      result.status = 'skipped';
      result.error = SKIPPED;
    }
    if (!answer && !facts.error && !facts.isDuplicate && !result.from) result.worst = worstCaseOf(line);
    return result;
  };
  return { lines, resultOf };
}

/** `missing` stands for a failure whose cause is not known. */
function isRepeat({ failure: earlier }: FailedTry, { failure }: FailedTry): boolean {
  return earlier.code === failure.code || (earlier.code === 'missing' && isRowsOwn(failure));
}

function addCall(
  result: CollectedRow,
  bill: Bill | undefined,
  reply: string | undefined,
  notes: Pick<AnswerNotes, 'isUsageImplausible' | 'sharesCall'> | undefined,
): void {
  if (!notes?.sharesCall) result.calls++;
  result.bill = addBills(result.bill, bill);
  if (notes?.isUsageImplausible && !notes.sharesCall) result.implausibleUsage++;
  if (reply && HAS_CACHED_TOKENS.test(reply)) result.cachedTokens += readUsage(JSON.parse(reply))?.cacheReadTokens ?? 0;
}

export function addAnswer(
  result: CollectedRow,
  answer: AnswerLine,
  { spec: { gate } }: PreparedRun,
  facts: RowFacts,
  scored: number[],
): void {
  result.status = 'succeeded';
  result.answer = answer;
  result.reply = answer.reply;
  result.notes = answer.notes;
  if (!result.from) addCall(result, answer.bill, result.reply, result.notes);
  const mayHoldJson = MAY_HOLD_JSON.test(result.reply);
  if (!gate && !mayHoldJson) return;
  const choices = (JSON.parse(result.reply) as Completion).choices.map((choice) => readChoice(choice));
  if (mayHoldJson && choices[0]) result.json = jsonOf(choices[0]);
  if (!gate) return;
  const own = { expectations: facts.expectations ?? gate.expectations, reasonField: gate.reasonField };
  result.verdict = judge(own, answer.key, choices);
  const { unmet = [], missed = [] } = result.verdict;
  result.unmet = unmet;
  if (scored.length === 0) return;
  result.labels = scored.map((index) =>
    labelsOf(own.expectations[index] as ExpectationSpec, choices, !missed.includes(index)),
  );
}

function addFailure(result: CollectedRow, { failure, reply, model }: FailedTry): void {
  const advice = result.from === 'earlier run' ? `. ${NOT_RETRIED}` : '';
  result.error = { code: failure.code, message: describeFailure(failure) + advice };
  result.cause = failure.summary + advice;
  result.failedReply = reply;
  result.model = model;
}
