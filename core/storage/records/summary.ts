import type { Tolerance } from '../../contracts/run';
import type { Override } from '../../gates/gate';
import type { Budget, Spend } from '../../providers/prices/spend';
import type { BatchApiSummary } from './batches';
import type { LeftOut } from './prepared';
import type { SavingsSummary } from './savings';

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

/** How often each value came, for a limited number of values. */
export interface Counter {
  readonly counts: Record<string, number>;
  size: number;
  /** How often any other came. */
  others: number;
}

/** The values of one field of the answers. */
export interface FieldCounts {
  readonly name: string;
  count: number;
  readonly texts: Counter;
  numbers: Counter;
  /** Set once there are so many numbers that each is rounded down to a multiple of it. */
  step?: number;
  min?: number;
  max?: number;
}

/** The labels of one scored expectation. A confusion is an expected and a given label, as a JSON pair. */
export interface ClassCounts {
  readonly expected: Counter;
  readonly correct: Counter;
  readonly confusions: Counter;
}

/** What rows have cost, and the size and worst case of those that a resume would send. */
export interface RowCosts {
  readonly billed: { rows: number; bytes: number; tokens: number; usd: number };
  readonly open: { rows: number; bytes: number; worst: Spend; largest: Spend };
}

/** The counts that no summary holds, as they are large or quote answers. */
export interface Breakdown {
  readonly fields: FieldCounts[];
  readonly classes: ClassCounts[];
  readonly costs: RowCosts;
  /** The places in the dataset of the first rows that ended so. */
  readonly failed: number[];
  readonly rejected: number[];
}

/** How often a field, or without one the whole text, was what the row's column says. */
export interface Score {
  readonly field?: string;
  readonly answers: number;
  readonly correct: number;
  /** From 0 to 1. */
  readonly accuracy: number;
}

/** What a run that its budget stopped still needs. A limit is given only if it is too low. */
export interface ToFinish {
  readonly rows: number;
  readonly budget?: Budget;
  readonly monthlyBudget?: Budget;
  readonly command?: string;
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
  /** Among `succeeded`: rows that were answered in a pack, and by the cheaper model. */
  packed?: number;
  cheaper?: number;
  /** Among `failed`: rows that were not sent, as they had failed for their own reasons in two runs. */
  notRetried: number;
  /** This run's calls, throttled ones aside, and what the provider reported for them. */
  calls: number;
  inputTokens: number;
  outputTokens: number;
  /** Among `inputTokens`: those that the provider read from its prompt cache. */
  cachedTokens: number;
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
  breakdown?: Breakdown;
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

export interface Summary extends Omit<Totals, 'breakdown' | 'packed' | 'cheaper'> {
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
  readonly leftOut?: LeftOut;
  /** How many messages its deliveries have sent. */
  readonly delivered?: number;
  readonly throttled: number;
  readonly scores?: Score[];
  /** How many rows may fail, as it was stated and as a number of rows. */
  readonly tolerance?: Tolerance;
  readonly toleratedRows?: number;
  readonly toFinish?: ToFinish;
  readonly batchApi?: BatchApiSummary;
  readonly savings?: SavingsSummary;
  readonly budget: Budget;
  /** What counts against the budget: earlier tries too, and unknown outcomes at their worst case. */
  readonly counted: Spend;
}

/** Whether whatever waits for the run may go on. */
export function passes({ status, excuse }: Pick<Summary, 'status' | 'excuse'>): boolean {
  return status === 'succeeded' || excuse !== undefined;
}
