// What a page holds. The browser draws nothing else, so whatever is not here cannot leak.

export interface Report {
  readonly title: string;
  readonly run: string;
  readonly model?: string;
  readonly finishedAt: string;
  readonly showsText: boolean;
  readonly status: 'succeeded' | 'failed' | 'rejected' | 'over_budget' | 'stopped';
  readonly cause?: string;
  readonly excuse?: string;
  /** What resumes a run that its budget stopped. */
  readonly command?: string;
  /** How many rows may fail, and the share that this was stated as. */
  readonly tolerance: { readonly rows: number; readonly share?: number };
  /** Where every row is in full. */
  readonly results?: string;
  readonly totals: ReportTotals;
  readonly budgets: BudgetUse[];
  /** What its savings did, in sentences, and the figures among them. */
  readonly savings?: { readonly text: string[]; readonly savedUsd?: number; readonly agreement?: number };
  readonly timeline: Timeline;
  readonly quotas: { readonly requests?: Quota; readonly tokens?: Quota };
  /** In milliseconds. */
  readonly latencies: Bin[];
  readonly errors: ReportError[];
  readonly expectations: { readonly label: string; readonly passed: number }[];
  /** The share of rows that must meet all of them. */
  readonly passRate: number;
  readonly scores: ReportScore[];
  readonly fields: FieldSpread[];
  readonly rows: ReportRow[];
  /** What the rows' messages begin with, by their place in a prompt. */
  readonly openings: string[];
}

export interface ReportTotals {
  readonly rows: number;
  readonly succeeded: number;
  readonly rejected: number;
  readonly failed: number;
  readonly skipped: number;
  readonly reused: number;
  readonly throttled: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly usd?: number;
  readonly savedUsd: number;
  readonly cachedTokens: number;
  readonly shared: number;
  readonly repaired: number;
  readonly fallbacks: Record<string, number>;
  readonly batchApi?: { readonly answered: number; readonly savedUsd?: number };
}

export interface BudgetUse {
  readonly unit: 'usd' | 'tokens';
  readonly used: number;
  readonly limit: number;
}

/** Running totals of all lanes, at even steps from 0 to `seconds`. */
export interface Timeline {
  /** Working time, which leaves out the waits between a run and its resumes. */
  readonly seconds: number;
  /** When each resume began, in working time. */
  readonly resumes: number[];
  readonly answered: number[];
  readonly throttled: number[];
  readonly tokens: number[];
  readonly usd: number[];
}

export interface Quota {
  readonly perMinute: number;
  /** Whether the user set it, and not the provider. */
  readonly isStated: boolean;
}

export interface Bin {
  readonly value: number;
  /** Set where the bin is a range that starts at `value`. */
  readonly below?: number;
  readonly count: number;
}

export interface ReportError {
  readonly code: string;
  readonly cause: string;
  readonly count: number;
  readonly examples: { readonly id: string; readonly message?: string }[];
}

export interface ReportScore {
  /** Absent where the whole text is compared. */
  readonly field?: string;
  readonly answers: number;
  readonly correct: number;
  readonly classes: ClassScore[];
  /** The commonest first. */
  readonly confusions: { readonly expected: string; readonly got: string; readonly count: number }[];
  /** Set where there were too many labels to count each. */
  readonly isPartial: boolean;
}

/** How many answers should have had a label, how many of those did, and how many had it in all. */
export interface ClassScore {
  readonly label: string;
  readonly expected: number;
  readonly correct: number;
  readonly got?: number;
}

export interface FieldSpread {
  readonly name: string;
  readonly count: number;
  /** Numbers in order, and then texts, the commonest first. */
  readonly values: { readonly value: string | number; readonly count: number }[];
  /** How many texts were too long or too various to count each. */
  readonly others: number;
  /** Holds the numbers instead, where there are many. */
  readonly measure?: Measure;
}

export interface Measure {
  readonly bins: Bin[];
  readonly min: number;
  readonly median: number;
  readonly isMedianRounded: boolean;
  readonly max: number;
}

export type RowStatus = 'answered' | 'rejected' | 'failed' | 'skipped';

export interface Message {
  readonly role: string;
  text: string;
  /** Whether `text` follows the report's opening for this message. */
  readonly hasOpening?: true;
}

export interface ReportRow {
  readonly id: string;
  readonly status: RowStatus;
  readonly reused?: boolean;
  readonly repairs?: number;
  /** The model that answered, if it is a fallback. */
  readonly fallback?: string;
  /** Set where the answer was got in a cheap way. */
  readonly way?: string;
  readonly inputTokens?: number;
  readonly outputTokens?: number;
  /** Places in the report's errors and in its expectations. */
  readonly group?: number;
  readonly missed?: number[];
  /** Why it failed or was rejected. */
  error?: string;
  /** The last few messages of the request. */
  prompt?: Message[];
  /** What the model said, even where that is no answer. */
  answer?: string;
  carried?: string;
  /** For each of the report's scores, and for each of its fields. */
  labels?: (readonly [expected: string, got: string])[];
  values?: (string | number)[][];
}
