import type { Override } from '../../gates/gate';
import type { Budget, Spend } from '../../providers/prices/spend';
import type { BatchApiSummary } from './batches';

/** A row's own message, which may quote its prompt or its answer. */
export interface Example {
  readonly id: string;
  readonly message: string;
}

export interface ErrorGroup {
  readonly code: string;
  readonly cause: string;
  count: number;
  /** Among `count`: rows that had failed in an earlier run too. */
  failedBefore: number;
  readonly examples: Example[];
}

/** What the results add up to. It is plain data, so that collecting can pause. */
export interface Totals {
  succeeded: number;
  failed: number;
  skipped: number;
  /** Among `succeeded`: rows whose answer came from an earlier run, and what those answers once cost. */
  reused: number;
  savedUsd: number;
  /** Among `succeeded`: rows that share an identical row's answer, were repaired, or were answered by each fallback. */
  shared: number;
  repaired: number;
  readonly fallbacks: Record<string, number>;
  /** Among `failed`: rows that were not sent, as they had failed for their own reasons in two runs. */
  notRetried: number;
  /** This run's calls, throttled ones aside, and what the provider reported for them. */
  calls: number;
  inputTokens: number;
  outputTokens: number;
  /** A summary has no `usd` where the price of a call is unknown. */
  usd?: number;
  isUnpriced?: boolean;
  /** Calls whose usage cannot be true, and which a budget counts at their worst case. */
  implausibleUsage: number;
  /** Among `succeeded`: rows that did not meet the gate, and how many missed each of its expectations. */
  rejected: number;
  readonly missed: number[];
  readonly rejections: Example[];
  readonly errors: ErrorGroup[];
}

/** How far an attempt's results are written. */
export interface Collected {
  readonly version: 1;
  /** The first chunk that is in no results file yet. */
  readonly chunk: number;
  /** The first chunk whose answers are yet to be shared with their duplicates. */
  readonly shared?: number;
  readonly totals: Totals;
  /** The keys of the results so far. */
  readonly parts: string[];
}

/** `failed` means that answers are missing; `rejected` means that the model said no. */
export type RunStatus = 'succeeded' | 'failed' | 'rejected' | 'over_budget' | 'stopped';

export interface Summary extends Totals {
  readonly version: 1;
  readonly run: string;
  readonly status: RunStatus;
  /** Why it did not succeed, with nothing quoted from a prompt or an answer. */
  readonly cause?: string;
  /** The same with the provider's or the model's own words. */
  readonly detail?: string;
  /** Why a failed or rejected run stops nothing, as a kind and in words. */
  readonly override?: Override['kind'];
  readonly excuse?: string;
  /** Set where the run failed by its gate's verdict, and a waiver of `key` would let it through. */
  readonly isWaivable?: boolean;
  /** The key by which its verdict can be waived. */
  readonly key: string;
  readonly finishedAt: string;
  readonly rows: number;
  readonly throttled: number;

  readonly batchApi?: BatchApiSummary;
  readonly budget: Budget;
  /** What counts against the budget: earlier tries too, and unknown outcomes at their worst case. */
  readonly counted: Spend;
}

/** Whether whatever waits for the run may go on. */
export function passes({ status, excuse }: Pick<Summary, 'status' | 'excuse'>): boolean {
  return status === 'succeeded' || excuse !== undefined;
}
