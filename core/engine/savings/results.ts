import pMap from 'p-map';
import { agreementFields, judgedValues } from '../../gates/agreement';
import type { Bill } from '../../providers/prices/spend';
import { readAnswer } from '../../providers/replies/answer';
import type { Failure } from '../../providers/replies/failures';
import type { ChatRequest } from '../../request/schema';
import { byRow, type FailedTry } from '../../storage/lines';
import { isPriced, type PreparedRun } from '../../storage/records/prepared';
import type { Sample, SavingsProgress } from '../../storage/records/savings';
import { type RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import { sampledRows, trialId } from '../work/sampled-rows';
import type { EndedSample } from './decide';
import type { SampledRow, TrialResult } from './ways';

export interface SampleResults {
  readonly samples: EndedSample[];
  readonly hasLogprobs: boolean;
  /** Set where the cheaper model answered no row. */
  readonly cheaperFailure?: Failure;
}

/** Reads how each sampled row fared. Costs are in dollars, or in tokens where the model has no price. */
export async function readSamples(files: RunFiles, prepared: PreparedRun, attempt: number): Promise<SampleResults> {
  const { samples } = prepared.savings as SavingsProgress;
  const fields = agreementFields(prepared.shared as ChatRequest);
  const judged = (reply: string): string => JSON.stringify(judgedValues(readAnswer(JSON.parse(reply)), fields));
  const inDollars = isPriced(prepared);
  const costOf = (calls: { bill?: Bill }[]): number =>
    calls.reduce(
      (sum, { bill }) => sum + (!bill ? 0 : inDollars ? (bill.usd ?? 0) : bill.inputTokens + bill.outputTokens),
      0,
    );
  const cheaperEnds: Pick<FailedTry, 'failure' | 'confidence'>[] = [];

  const readChunk = async (chunk: number): Promise<SampledRow[][]> => {
    const sampled = samples.map((_, index) => sampledRows(prepared, index, chunk));
    if (sampled.flat().length === 0) return [];
    const attempts = Array.from({ length: attempt }, (_, index) => files.readFailures(index + 1, chunk).then(byRow));
    const [answers, tries] = await Promise.all([
      files.readAnswers('answers', chunk).then(byRow),
      Promise.all(attempts),
    ]);
    /** A resume asks a trial from its start, so the last attempt that has it counts. */
    const triesOf = (row: number, id?: string): FailedTry[] =>
      tries.map((each) => each[row]?.filter(({ trial }) => trial === id) ?? []).findLast(({ length }) => length > 0) ??
      [];

    const resultOf = (row: number, index: number): SampledRow => {
      const [answer] = answers[row] ?? [];
      const plain = answer?.parse() && judged(answer.reply);
      const trials = (samples[index] as Sample).trials.map((trial): TrialResult => {
        const calls = triesOf(row, trialId(index, trial));
        const [end, cost] = [calls.find(({ next }) => !next), costOf(calls)];
        // A trial whose end is lost counts against the way.
        if (!end) return { ...trial, miss: 1, confidence: 1, cost };
        const { reply, failure, confidence } = end;
        if (trial.isCheaper) cheaperEnds.push({ failure, confidence });
        const miss = failure.code === 'not_kept' ? Number(judged(reply as string) !== plain) : undefined;
        return { ...trial, miss, confidence: confidence ?? 0, cost };
      });
      return { cost: costOf([...triesOf(row), answer ?? {}]), trials };
    };
    return sampled.map((rows, index) => rows.map((row) => resultOf(row, index)));
  };

  const chunks = await pMap(prepared.chunks.keys(), readChunk, { concurrency: STORE_CONCURRENCY });
  return {
    samples: samples.map((sample, index) => ({ ...sample, results: chunks.flatMap((chunk) => chunk[index] ?? []) })),
    hasLogprobs: cheaperEnds.some(({ confidence }) => confidence !== undefined),
    cheaperFailure: cheaperEnds.some(({ failure }) => failure.code === 'not_kept')
      ? undefined
      : cheaperEnds[0]?.failure,
  };
}
