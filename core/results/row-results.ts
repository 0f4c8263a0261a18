import { judge, type Verdict } from '../gates/gate';
import { readAnswer } from '../providers/replies/answer';
import { describeFailure } from '../providers/replies/failures';
import { type AnswerLine, byRow, type RowFacts, type RowLine } from '../storage/lines';
import type { Chunk, PreparedRun } from '../storage/records/prepared';
import type { RunFiles } from '../storage/run-files';
import type { RowResult } from './columns';

/** A row's result, with what the summary and the report need besides. */
export interface CollectedRow extends RowResult {
  readonly answer?: AnswerLine;
  readonly reused?: boolean;
  /** Why it failed, with nothing quoted from the prompt or the answer. */
  readonly cause?: string;
  readonly verdict?: Verdict;
}

const SKIPPED = { code: 'skipped', message: 'The run ended before this row had an answer; resume it' };

export interface ChunkResults {
  readonly lines: RowLine[];
  /** The rows that were sent and failed. */
  readonly failed: number[];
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
  const [lines, reused, bought, failures] = await Promise.all([
    run.readRows(chunk),
    reusedCount > 0 ? run.readAnswers('reused', chunk).then(byRow) : [],
    reusedCount < count ? run.readAnswers('answers', chunk).then(byRow) : [],
    reusedCount < count
      ? run
          .readFailures(attempt, chunk)
          .then((tries) => tries.filter(({ next }) => !next))
          .then(byRow)
      : [],
  ]);
  const resultOf = (row: number): CollectedRow => {
    const { facts } = lines[row] as RowLine;
    const { id, carried, error } = facts;
    const answer = (reused[row] ?? bought[row])?.[0];
    if (answer) {
      const verdict = verdictOf(prepared, facts, answer);
      const unmet = verdict && (verdict.unmet ?? []);
      return {
        id,
        carried,
        status: 'succeeded',
        reply: answer.reply,
        unmet,
        answer,
        reused: reused[row] !== undefined,
        verdict,
      };
    }
    if (error)
      return {
        id,
        carried,
        status: 'failed',
        error: { code: 'unreadable', message: error },
        cause: 'The row cannot be read',
      };
    const failure = failures[row]?.[0]?.failure;
    if (!failure) return { id, carried, status: 'skipped', error: SKIPPED };
    return {
      id,
      carried,
      status: 'failed',
      error: { code: failure.code, message: describeFailure(failure) },
      cause: failure.summary,
    };
  };
  return { lines, failed: failures.flatMap((_, row) => row), resultOf };
}

function verdictOf(
  { spec: { gate } }: PreparedRun,
  { expectations }: RowFacts,
  answer: AnswerLine,
): Verdict | undefined {
  return (
    gate &&
    judge(
      { expectations: expectations ?? gate.expectations, reasonField: gate.reasonField },
      answer.key,
      readAnswer(JSON.parse(answer.reply)).choices,
    )
  );
}
