import type { RunSpec } from '../../contracts/run';
import type { JsonObject } from '../../json';
import type { Price } from '../../providers/prices/rates';
import type { SavingsProgress } from './savings';

export interface Chunk {
  readonly rows: number;
  /** How many of them have an answer from an earlier run. */
  reused: number;
}

/** The dataset's rows that are not the run's: those that an earlier job did not answer, and those that miss `where`. */
export interface LeftOut {
  unanswered: number;
  filtered: number;
}

/** A run's fixed spec, and how its dataset was split. Until it is ready, it is also the cursor of that work. */
export interface PreparedRun {
  /** Also the version of the run's ledger files. */
  readonly version: 2;
  readonly spec: RunSpec;
  stage: 'splitting' | 'reusing' | 'ready';
  readonly chunks: Chunk[];
  rows: number;
  unreadable: number;
  leftOut?: LeftOut;
  /** Set where its rows have ids of their own, and not just their numbers. Version 1 did not record it. */
  hasOwnIds?: boolean;
  /** Rows that were erased. They keep their places, with no request. */
  forgotten?: number;
  /** The first few unreadable rows, each with its place. */
  readonly errors: string[];
  readonly warnings: string[];
  /** While splitting: the names that a row may lack, and that no row has had so far. */
  unseenColumns?: string[];
  /** The properties that are the same in every row, which the rows' own files leave out. */
  shared: JsonObject;
  readonly shape: ResultShape;
  /** By `priceKey`; null where none is known. */
  readonly prices: Record<string, Price | null>;
  /** The same in the Batch API, where the run uses it. */
  batchPrices?: Record<string, Price | null>;
  /** The same for each fallback, by the `priceKey` of the request that it gets. */
  fallbackPrices?: Record<string, Price | null>[];
  cheaperPrices?: Record<string, Price | null>;
  savings?: SavingsProgress;
  /** The output caps of its requests, up to a few; null for none. Version 1 did not record them. */
  caps?: (number | null)[];
  /** Rows that share the answer of an identical row. */
  duplicates?: number;
  /** Rows that failed in earlier runs, and those of them that are not sent again. */
  failedBefore?: number;
  notRetried?: number;
  /** Its last attempt, if rows failed in that and the endpoint was not the cause. Later runs take those failures over. */
  rowFailuresAttempt?: number;
  /** Set with that, if a call of that attempt was answered. */
  hadAnswers?: boolean;
  /** Set if a request has no worst case, so that no budget can be put on the run later. */
  isUnbounded?: boolean;
  /** Names the run's requests as a whole: the key by which its verdict is waived. */
  fingerprint: string;
  /** The first run of the series whose budget it shares, if it is in one. */
  series?: string;
  /** When the oldest reused answer was bought, in epoch seconds. */
  oldestAnswer?: number;
  /** The earlier runs still to search for answers, newest first, and how far the first has been searched. */
  reuse?: ReuseCursor;
}

export interface ReuseCursor {
  readonly runs: string[];
  /** Older answers are not reused. In epoch seconds. */
  readonly boughtSince: number;
  chunk: number;
  /** How many parts of copied answers have been written. */
  parts: number;
}

export function newPreparedRun(spec: RunSpec): PreparedRun {
  return {
    version: 2,
    spec,
    stage: 'splitting',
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
      savings: spec.savings && true,
    },
    prices: {},
    fingerprint: '',
  };
}

export function reusedRows(prepared: PreparedRun): number {
  return prepared.chunks.reduce((sum, chunk) => sum + chunk.reused, 0);
}

/** Rows that need no call. */
export function settledAhead(prepared: PreparedRun): number {
  return reusedRows(prepared) + prepared.unreadable + (prepared.notRetried ?? 0);
}

/** The models that its rows ask for, in the order in which they first do. */
export function modelsOf({ prices }: PreparedRun): string[] {
  return [...new Set(Object.keys(prices).map((key) => key.split('|').slice(0, -2).join('|')))];
}

export function canKeepDollarBudget({ prices, fallbackPrices = [] }: PreparedRun): boolean {
  return [prices, ...fallbackPrices].every((each) => !Object.values(each).includes(null));
}

export function isPriced({ prices }: PreparedRun): boolean {
  return !Object.values(prices).includes(null);
}

type ScalarType = 'string' | 'integer' | 'number' | 'boolean';
/** A result column's type in Parquet. A decimal's number is its scale. */
export type ColumnType =
  ScalarType | `${ScalarType}[]` | 'json' | 'date' | 'timestamp' | 'local_timestamp' | `decimal_${number}`;

/** What decides the columns, so that every line of a file has the same ones. */
export interface ResultShape {
  carried: string[];
  /** Null where no value has shown a type. */
  carriedTypes?: (ColumnType | null)[];
  carriesAll?: boolean;
  /** The input columns that running a row again needs. Absent with no dataset. */
  inputs?: string[];
  /** The top-level fields of the answer's JSON Schema, if it has one. */
  fields: string[];
  fieldTypes?: ColumnType[];
  /** Whether answers are JSON. */
  json: boolean;
  tools: boolean;
  choices: number;
  logprobs?: boolean;
  savings?: boolean;
  expectations: boolean;
}
