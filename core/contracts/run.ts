import type { GateSpec } from '../gates/gate';
import type { JsonObject } from '../json';
import type { BatchApiSpec } from '../providers/endpoints/batch-api';
import type { EndpointSpec } from '../providers/endpoints/spec';
import type { StatedLimits } from '../providers/pacing/pacer';
import type { Price } from '../providers/prices/rates';
import type { Budget } from '../providers/prices/spend';
import type { AnswerSettings, SavingsSpec } from './answer-settings';

/** How many rows may be unreadable or fail, as a number of rows or as a share from 0 to 1. */
export type Tolerance = { readonly count: number } | { readonly share: number };

/** That many rows, chosen at random. With one seed, a larger sample contains a smaller one. */
export interface RowSample {
  readonly rows: number;
  readonly seed: number;
}

/** The jobs whose results a run reads, by their roots. */
export interface Sources {
  readonly rows?: string;
  readonly variables: Record<string, string>;
}

/** Everything about a run but its rows. A plan keeps its own copy, so that a deploy cannot change a run under way. */
export interface RunSpec extends AnswerSettings {
  readonly endpoint: EndpointSpec;
  /** Templates over a row's columns. Without them, each row is a request in OpenAI's Batch input format. */
  readonly properties?: JsonObject;
  /** Replaces the model that the properties or the rows name. */
  readonly model?: string;
  readonly revision?: string;
  /** Values that every row's templates can read. */
  readonly variables?: JsonObject;
  /** By default `id`, where the rows have it. Empty to number the rows. */
  readonly idColumn?: string;
  /** Input columns to repeat in the results, or `*` for all. */
  readonly carry?: string[];
  readonly gate?: GateSpec;
  /** The share of rows that must meet the gate; all of them by default. */
  readonly passRate?: number;
  readonly savings?: SavingsSpec;
  readonly tolerance?: Tolerance;
  /** Identical requests share one answer, as they always do at temperature 0. */
  readonly dedupe?: boolean;
  /** Also sends the rows that failed for their own reasons in two earlier runs. */
  readonly retryFailed?: boolean;
  readonly allowEmpty?: boolean;
  /** A Liquid condition that rows must meet. */
  readonly where?: string;
  /** Rows with the same values in these columns become one. */
  readonly groupBy?: string[];
  readonly sources?: Sources;
  /** Reads only this many rows. */
  readonly firstRows?: number;
  readonly sample?: RowSample;
  readonly budget: Budget;
  /** Replaces the published price. */
  readonly price?: Price;
  /** The user's bound on a request whose input has none that we can see, such as an image. */
  readonly maxInputTokens?: number;
  /** Sends the rows through the endpoint's Batch API. */
  readonly batchApi?: BatchApiSpec;
  readonly lanes: number;
  readonly limits?: StatedLimits;
  /** How long one call may take. */
  readonly timeoutSeconds: number;
}

export function toleratedRows(tolerance: Tolerance = { count: 0 }, rows: number): number {
  // The margin keeps 29% of 100 from being 28.
  return 'count' in tolerance ? tolerance.count : Math.floor(tolerance.share * rows + 1e-9);
}

export type TextResultFormat = 'openai' | 'flat' | 'csv';
export type ResultFormat = TextResultFormat | `${TextResultFormat}.gz` | 'parquet';

/** The folder where runs on this machine store their answers. */
export const DEFAULT_STATE = '.chat-completions';
