import type { PlainMessage } from './tokens';

/** Stands for a figure that cannot be known. It spreads through every sum, and JSON writes it as null. */
export const UNKNOWN = Number.NaN;

export function isKnown(figure: number): boolean {
  return !Number.isNaN(figure);
}

export interface Dollars {
  readonly likelyUsd: number;
  /** With every request at the worst case that a budget would reserve for it. */
  readonly maxUsd: number;
}

/** What some requests would take. */
export interface Cost extends Dollars {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly maxOutputTokens: number;
  /** Input and output at their worst case. */
  readonly maxTokens: number;
  readonly batch: Dollars;
}

export const UNKNOWN_COST: Cost = {
  inputTokens: UNKNOWN,
  outputTokens: UNKNOWN,
  maxOutputTokens: UNKNOWN,
  maxTokens: UNKNOWN,
  likelyUsd: UNKNOWN,
  maxUsd: UNKNOWN,
  batch: { likelyUsd: UNKNOWN, maxUsd: UNKNOWN },
};

export interface Estimate {
  readonly requests: number;
  /** How many of them the ledger answers. */
  readonly held: number;
  /** How many share the answer of an identical row, and how many have failed too often to be sent. */
  readonly duplicates?: number;
  readonly notRetried?: number;
  readonly toBuy: number;
  /** How many requests are more than their model's published context holds. */
  readonly tooLarge?: number;
  /** Of the requests to buy. */
  readonly cost: Cost;
  /** Of all the requests, as a run that reuses nothing pays. */
  readonly freshCost?: Cost;
  /** The likely cost with the run's savings, at their best and where none is certified. `cost` is without them. */
  readonly savings?: { readonly lowUsd: number; readonly highUsd: number; readonly fewestRows: number };
  /** Whether a model's own tokenizer is not the one that counted. */
  readonly tokensAreEstimated: boolean;
  readonly prompt?: PlainMessage[];
  /** Why figures are missing, each with what to pass. */
  readonly unknown: string[];
  /** What the figures rest on. */
  readonly assumed: string[];
  /** Why a run would refuse to start. */
  readonly error?: string;
}

/** The estimate where the requests cannot be made up. */
export function blindEstimate(requests: number): Estimate {
  return {
    requests,
    held: UNKNOWN,
    toBuy: requests,
    cost: UNKNOWN_COST,
    tokensAreEstimated: false,
    unknown: [],
    assumed: [],
  };
}
