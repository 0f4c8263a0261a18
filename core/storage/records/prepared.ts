import type { RunSpec } from '../../contracts/run';
import type { JsonObject } from '../../json';
import type { Price } from '../../providers/prices/rates';
import type { ResultShape } from '../../results/columns';

export interface Chunk {
  readonly rows: number;
  /** How many of them have an answer from an earlier run. */
  reused: number;
}

/** A run's fixed spec, and how its dataset was cut. While it is being made, it is also the planner's cursor. */
export interface Plan {
  /** Also the version of the run's ledger files. */
  readonly version: 1;
  readonly spec: RunSpec;
  stage: 'cutting' | 'reusing' | 'ready';
  readonly chunks: Chunk[];
  rows: number;
  unreadable: number;
  /** The first few unreadable rows, each with its place. */
  readonly errors: string[];
  readonly warnings: string[];
  /** The properties that are the same in every row, which the rows' own files leave out. */
  shared: JsonObject;
  readonly shape: ResultShape;
  /** By `priceKey`; null where none is known. */
  readonly prices: Record<string, Price | null>;
  /** The same in the Batch API, where the run uses it. */
  batchPrices?: Record<string, Price | null>;
  /** Set if a request has no worst case, so that no budget can be put on the run later. */
  isUnbounded?: boolean;
  /** Names the run's requests as a whole: the key by which its verdict is waived. */
  fingerprint: string;
  /** When the oldest reused answer was bought, in epoch seconds. */
  oldestAnswer?: number;
  /** The earlier runs still to search for answers, newest first, and how far the first has been searched. */
  reuse?: { runs: string[]; chunk: number; parts: number; readonly boughtSince: number };
}

export function newPlan(spec: RunSpec): Plan {
  return {
    version: 1,
    spec,
    stage: 'cutting',
    chunks: [],
    rows: 0,
    unreadable: 0,
    errors: [],
    warnings: [],
    shared: {},
    shape: {
      carried: spec.carry ?? [],
      fields: [],
      json: false,
      tools: false,
      choices: 1,
      expectations: spec.gate !== undefined,
    },
    prices: {},
    fingerprint: '',
  };
}

export function reusedRows(plan: Plan): number {
  return plan.chunks.reduce((sum, chunk) => sum + chunk.reused, 0);
}

/** Rows that need no call. */
export function settledAhead(plan: Plan): number {
  return reusedRows(plan) + plan.unreadable;
}

export function isPriced({ prices }: Plan): boolean {
  return !Object.values(prices).includes(null);
}
