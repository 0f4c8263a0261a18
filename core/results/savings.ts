import { agreementFields } from '../gates/agreement';
import { inFull } from '../json';
import { dollars } from '../providers/prices/spend';
import type { ChatRequest } from '../request/schema';
import type { AnswerNotes } from '../storage/lines';
import type { PreparedRun } from '../storage/records/prepared';
import type { SavingsSummary } from '../storage/records/savings';
import type { Totals } from '../storage/records/summary';
import { percent } from './percent';

/** How a row's answer was got, as its result says. */
export function wayOf({ saving }: AnswerNotes = {}): 'plain' | 'packed' | 'cheaper' | 'cheaper_packed' {
  if (!saving) return 'plain';
  return saving.cheaper ? (saving.pack ? 'cheaper_packed' : 'cheaper') : 'packed';
}

export function savingsOf({ spec, savings, shared: request }: PreparedRun, totals: Totals): SavingsSummary | undefined {
  if (!spec.savings || !savings) return undefined;
  const { plainUsd, ...decision } = savings.decision ?? { sampled: 0, reason: 'the run ended before its sample did' };
  const { succeeded, reused, shared, usd = 0, packed = 0, cheaper = 0 } = totals;
  return {
    ...decision,
    target: spec.savings.agreement,
    cheaperModel: spec.savings.cheaper?.model,
    fields: agreementFields(request as ChatRequest),
    packed,
    cheaper,
    savedUsd: plainUsd && plainUsd * (succeeded - reused - shared) - usd,
  };
}

/** In sentences, for the command line and the report. */
export function describeSavings(savings: SavingsSummary): string[] {
  const { way, reason, agreement = 0, bound = 0, sampled, cheaperModel, fields, faults = [], savedUsd } = savings;
  if (!way && !reason) return [];
  const inPacks = (size: number): string => (size > 1 ? `in packs of ${size}` : 'one row to a call');
  const rest = way && inPacks(way.size);
  const kept = way?.cheaper?.minConfidence
    ? `, and kept the rows of which it was ${(100 * way.cheaper.minConfidence).toPrecision(way.cheaper.minConfidence > 0.999 ? 7 : 3)}% sure`
    : '';
  const chosen = way?.cheaper
    ? `${cheaperModel} went first, ${inPacks(way.cheaper.size)}${kept}. The model itself got the rest, ${rest}.`
    : `Rows were asked ${rest}.`;
  const saved =
    savedUsd &&
    (savedUsd > 0 ? `That saved about ${dollars(savedUsd)}.` : `The trials cost about ${dollars(-savedUsd)}.`);
  return [
    way ? chosen : `Rows were asked plainly, as ${reason}.`,
    way &&
      `${percent(agreement, 1)} of a sample got the plain answer that way, judged on ${fields.join(', ') || 'its text'}. With 95% confidence, at least ${percent(Math.floor(bound * 1000), 1000)} of all rows have it.`,
    ...faults.map((fault) => `${fault}.`),
    sampled > 0 && `${inFull(sampled)} rows were asked both ways. ${saved || ''}`.trim(),
  ].filter((sentence) => typeof sentence === 'string');
}
