import pMap from 'p-map';
import { agreementFields, judgedValues } from '../../gates/agreement';
import type { Bill } from '../../providers/prices/spend';
import { readAnswer } from '../../providers/replies/answer';
import type { ChatRequest } from '../../request/schema';
import { byRow, type FailedTry } from '../../storage/lines';
import { isPriced, type PreparedRun } from '../../storage/records/prepared';
import type { OpenSample, SampledRow, TrialResult } from '../../storage/records/savings';
import { type RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import { sampledRows, trialId } from '../work/sampled-rows';

/** Reads how each row of the open sample fared. Costs are in dollars, or in tokens where the model has no price. */
export async function readSample(files: RunFiles, prepared: PreparedRun, attempt: number): Promise<SampledRow[]> {
  const sample = prepared.savings?.sample as OpenSample;
  const fields = agreementFields(prepared.shared as ChatRequest);
  const judged = (reply: string): string => JSON.stringify(judgedValues(readAnswer(JSON.parse(reply)), fields));
  const inDollars = isPriced(prepared);
  const amountOf = (bill: Bill): number => (inDollars ? (bill.usd ?? 0) : bill.inputTokens + bill.outputTokens);
  const costOf = (calls: { bill?: Bill }[]): number =>
    calls.reduce((sum, { bill }) => sum + (bill ? amountOf(bill) : 0), 0);

  const readChunk = async (chunk: number): Promise<SampledRow[]> => {
    const rows = sampledRows(prepared, chunk) ?? [];
    if (rows.length === 0) return [];
    const [answers, tries] = await Promise.all([
      files.readAnswers('answers', chunk).then(byRow),
      files.readFailures(attempt, chunk).then(byRow),
    ]);
    const resultOf = (row: number): SampledRow => {
      const [answer] = answers[row] ?? [];
      const plain = answer?.parse() && judged(answer.reply);
      const triesOf = (id?: string): FailedTry[] => tries[row]?.filter(({ trial }) => trial === id) ?? [];
      const trials = sample.trials.map((trial): TrialResult => {
        const calls = triesOf(trialId(sample, trial));
        const [end, cost] = [calls.find(({ next }) => !next), costOf(calls)];
        // If its end never comes, it counts against the way.
        if (!end) return { ...trial, miss: 1, confidence: 1, cost, isOpen: true };
        const { reply = '', failure, confidence, pack } = end;
        if (failure.code !== 'not_kept') return { ...trial, cost, failure: failure.summary };
        return { ...trial, miss: Number(judged(reply) !== plain), confidence, cost, pack };
      });
      return { cost: costOf([...triesOf(), answer ?? {}]), trials };
    };
    const results = new Map(rows.map((row) => [row, resultOf(row)]));
    return rows.map((row) => results.get(row) as SampledRow);
  };
  return (await pMap(prepared.chunks.keys(), readChunk, { concurrency: STORE_CONCURRENCY })).flat();
}
