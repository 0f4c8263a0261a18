import type { PacerMemory } from '../../providers/pacing/pacer';
import type { Budget, Spend, Surcharge } from '../../providers/prices/spend';
import type { Failure } from '../../providers/replies/failures';
import type { Tally } from './tally';

/** One division of what is left of the budget among lanes. Lane `i` takes every row whose place is `i` modulo `lanes`. */
export interface Round {
  readonly version: 1;
  readonly number: number;
  /** In epoch milliseconds. Its spend counts for that month. */
  readonly openedAt: number;
  /** Counts resumes. A row that failed is tried again only in a later attempt. */
  readonly attempt: number;
  /** Of the run's savings, if it has any. */
  readonly phase?: number;
  readonly lanes: number;
  readonly share: Budget;
  /** Set where its job's group may have more to give once this is spent. */
  readonly isPartial?: boolean;
  /** How much of its share a lane may forfeit by being killed. */
  readonly maxAtRisk?: Budget;
  readonly surcharge?: Surcharge;
  /** Whether the run has an answer already, which shows that its requests can work. */
  readonly hasAnswers: boolean;
}

/** Why a lane returned. After `paused` it is called again, once `waitSeconds` have passed. */
export type Ending =
  | { readonly kind: 'done' | 'stopped' }
  /** `needs` is the worst case of the call or batch that did not fit. */
  | { readonly kind: 'over_budget'; readonly needs?: Spend }
  | { readonly kind: 'paused'; readonly waitSeconds: number }
  | { readonly kind: 'failure'; readonly failure: Failure };

/** A lane's checkpoint. */
export interface LaneRecord {
  readonly version: 2;
  readonly attempt: number;
  readonly spent: Spend;
  /** The most that it can have spent. Set while calls may be in flight, and so also after a kill. */
  readonly ceiling?: Spend;
  /** The first chunk that has rows left for it. */
  readonly chunk: number;
  /** What each of its pacers has learnt. */
  readonly pacers?: Record<string, PacerMemory>;
  readonly surcharge?: Surcharge;
  readonly tally: Tally;
  readonly ending?: Ending;
}
