import type { Submission } from '../../providers/batch-apis/service';
import type { BatchApiSpec } from '../../providers/endpoints/batch-api';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import type { Spend } from '../../providers/prices/spend';
import type { Failure } from '../../providers/replies/failures';
import type { Ending, Round } from './round';

/** A row of the dataset, in a pass that goes through it once per model. */
export interface Place {
  readonly model: number;
  readonly chunk: number;
  readonly row: number;
}

export interface OpenBatch extends Submission {
  /** Each batch records its spend as a lane of the round. */
  readonly lane: number;
  readonly rows: number;
  readonly worst: Spend;
  /** The ids of the rows that were left out, as an attached file had changed. */
  changed?: string[];
  /** How often its results were read and were not all there. */
  badReads?: number;
  /** Set once its results are stored: the provider's files of them, which remain to be removed. */
  stored?: string[];
}

/** What a run's summary says of the Batch API. */
export interface BatchApiSummary {
  batches: number;
  answered: number;
  /** Against the same usage at the live price; absent where that is unknown. */
  savedUsd?: number;
  /** Why the remaining rows were left to live calls. */
  fallback?: string;
  /** The batches whose files the provider would not let us delete. */
  undeleted?: string[];
}

/**
 * A store's batches. They outlive the run that opened them, so there is one record per store, and a later run
 * replaces it only once none is open. Each change is stored before the provider is asked to act on it.
 */
export interface BatchRecord {
  readonly version: 2;
  readonly run: string;
  readonly fingerprint: string;
  readonly round: Round;
  readonly endpoint: EndpointSpec;
  readonly spec: BatchApiSpec;
  readonly summary: BatchApiSummary;
  open: OpenBatch[];
  lanes: number;
  spent: Spend;
  /** Where the next batch begins. */
  next: Place;
  /** Whether rows before `next` came back without a result, and so need another pass. */
  hasOpenRows: boolean;
  /** Whether rows wait for a fallback, which is called live. */
  hasFallbackRows?: boolean;
  /** Set where this pass skipped rows that were too few for a batch, and says so. */
  tooFew?: string;
  /** These two shrink to what the provider's queue takes, and grow again with each batch that it answers. */
  maxRows: number;
  maxOpen?: number;
  /** How often in a row the only open batch ended with no result at all. */
  emptyBatches: number;
  /** How many polls in a row have failed. */
  failedPolls: number;
  lastPollFailure?: Failure;
  /** Why no further batch is submitted. */
  haltedBy?: Failure;
  /** How the round ended. `paused` hands the remaining rows to live calls. */
  ending?: Ending;
}
