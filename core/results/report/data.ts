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
  readonly totals: ReportTotals;
  readonly budgets: BudgetUse[];
  readonly timeline: Timeline;
  readonly quotas: { readonly requests?: Quota; readonly tokens?: Quota };
  /** In milliseconds. */
  readonly latencies: Bin[];
  readonly errors: ReportError[];
  readonly expectations: { readonly label: string; readonly passed: number }[];
  /** The share of rows that must meet all of them. */
  readonly passRate: number;
  readonly fields: FieldSpread[];
  readonly rows: ReportRow[];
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
  readonly count: number;
}

export interface ReportError {
  readonly code: string;
  readonly cause: string;
  readonly count: number;
  readonly examples: { readonly id: string; readonly message?: string }[];
}

export type FieldSpread = { readonly name: string; readonly count: number } & (
  | { readonly bins: Bin[]; readonly min: number; readonly median: number; readonly max: number }
  | { readonly commonest: { readonly value: string; readonly count: number }[]; readonly distinct: number }
);

export type RowStatus = 'answered' | 'rejected' | 'failed' | 'skipped';

export interface ReportRow {
  readonly id: string;
  readonly status: RowStatus;
  readonly reused?: boolean;
  readonly inputTokens?: number;
  readonly outputTokens?: number;
  /** Why it failed or was rejected. */
  readonly error?: string;
  /** The last few messages of the request. */
  readonly prompt?: { readonly role: string; readonly text: string }[];
  readonly answer?: string;
  readonly carried?: string;
}
