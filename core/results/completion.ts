import type { Verdict } from '../gates/gate';
import type { Answer } from '../providers/replies/answer';
import type { Failure } from '../providers/replies/failures';

export interface CompletionResult {
  readonly key: string;
  readonly address: string;
  readonly reused: boolean;
  readonly verdict: Verdict;
  /** What was paid for just now, failures included. `usd` is absent where the model has no list price. */
  readonly bought?: { readonly inputTokens: number; readonly outputTokens: number; readonly usd?: number };
  /** Exactly one of these two is set. */
  readonly answer?: Answer;
  readonly failure?: Failure;
}
