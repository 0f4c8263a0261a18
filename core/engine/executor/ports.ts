import type { AttachmentReader } from '../../datasets/attached-files';
import type { SecretReader } from '../../providers/auth/ports';
import type { ModelClient, Outcome } from '../../providers/client';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import type { Call } from '../tasks/task';
import type { Charge } from './charges';
import type { Next } from './running-task';

export type Client = Pick<ModelClient, 'call' | 'close' | 'replyBytes'>;

/** How a host lets the engine call models. */
export interface CallPorts {
  readonly readSecret: SecretReader;
  /** Lowers the limit on one reply's size, for a host with little memory. */
  readonly maxReplyBytes?: number;
  /** Set where requests may refer to a dataset's files. */
  readonly readAttachment?: AttachmentReader;
  /** Replaces the HTTP client. */
  connect?(endpoint: EndpointSpec): Client;
  /** Stops sending at once; the calls in flight finish and are kept. */
  readonly stop?: AbortSignal;
  /** Gives up the calls in flight. */
  readonly abandon?: AbortSignal;
}

/** One try at a call, once it has ended. */
export interface Try {
  readonly call: Call;
  /** Set where the call was not made, as its model is down. */
  readonly wasSkipped?: true;
  readonly outcome: Outcome;
  readonly charge: Charge;
  readonly next: Next;
  /** Absent in a provider's batch. */
  readonly latencyMs?: number;
}

/** Where an executor's tasks come from, and their outcomes go. After a change, it calls the executor's `wake`. */
export interface TaskSource<Task> {
  /** Whether every task is done. */
  readonly isDone: boolean;
  /** Undefined where there is none just now. */
  next(): Task | undefined;
  onTry(task: Task, tried: Try): void;
  /** Whether outcomes are stored too slowly for more calls to go. */
  isBehind?(now: number): boolean;
  /** Asks for the budget's ceiling to be recorded now. */
  raiseCeiling?(): void;
}
