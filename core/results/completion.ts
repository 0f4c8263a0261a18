import type { CompletionSpec } from '../contracts/completion';
import { QuotingError } from '../errors';
import { blocks, describeBlock, describeRejection, type Verdict, waiverKey } from '../gates/gate';
import type { Bill } from '../providers/prices/spend';
import type { Answer } from '../providers/replies/answer';
import { describeFailure, type Failure } from '../providers/replies/failures';
import type { Origin } from '../storage/origin';

export interface CompletionResult {
  readonly key: string;
  readonly address: string;
  readonly reused: boolean;
  readonly verdict: Verdict;
  /** What was paid for just now, failures included. */
  readonly bought?: Bill;
  readonly origin?: Origin;
  /** One of these two is set, or both where the answer is a stand-in. */
  readonly answer?: Answer;
  readonly failure?: Failure;
  readonly standIn?: 'text' | 'previous';
}

/** Why the result stops a deployment, if it does. */
export function blockingError(
  { gate }: CompletionSpec,
  { verdict, failure, key, standIn }: CompletionResult,
): QuotingError | undefined {
  if (standIn || !blocks(verdict)) return undefined;
  const why = failure
    ? { cause: failure.summary, detail: describeFailure(failure) }
    : { cause: `${verdict.unmet?.length} expectation(s) did not hold`, detail: describeRejection(verdict) };
  const { cause, detail } = describeBlock(
    gate,
    verdict.status,
    waiverKey(key, failure ? 'unanswered' : 'rejected'),
    why,
  );
  return new QuotingError(cause, detail, failure?.code ?? 'rejected');
}
