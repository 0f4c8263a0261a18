import type { JsonObject } from '../../json';
import type { Failure } from '../replies/failures';

/** A batch, with the ids that the provider has given it so far. */
export interface Submission {
  /** Our name for it. It is stored before anything is sent, so that its file and batch can be found after a crash. */
  readonly name: string;
  readonly model: string;
  /** Epoch milliseconds. */
  readonly startedAt: number;
  file?: string;
  id?: string;
  /** Set if its results could not all be read, so that their files stay at the provider. */
  keepsOutputs?: boolean;
}

export interface BatchStatus {
  /** The last three are final. `cut_short` is expired or cancelled, and may hold paid answers. */
  readonly state: 'working' | 'cancelling' | 'completed' | 'cut_short' | 'failed';
  /** The provider's files of results. */
  readonly outputs: string[];
  /** How many results they hold at least, by the provider's own count. */
  readonly counted?: number;
  /** Why it failed. */
  readonly failure?: Failure;
}

/** One row's result: what a live call would have got, or else nothing if the provider never ran it. */
export interface BatchResult {
  /** Absent where the line is not a result at all. */
  readonly id?: string;
  readonly reply?: { readonly status: number; readonly body: unknown };
}

/** One provider's Batch API. Its methods throw a NoAnswerError, and never retry. */
export interface BatchService {
  readonly url: URL;
  /** `id` is 11 letters and digits. */
  line(id: string, body: JsonObject): JsonObject;
  /** Returns the file. */
  upload(batch: Submission, lines: Buffer): Promise<string>;
  findUpload(batch: Submission): Promise<string | undefined>;
  /** Returns the batch's id, or nothing while its file is not ready. */
  create(batch: Submission): Promise<string | undefined>;
  find(batch: Submission): Promise<string | undefined>;
  status(batch: Submission): Promise<BatchStatus>;
  cancel(batch: Submission): Promise<void>;
  results(output: string): AsyncIterable<BatchResult>;
  removeFiles(batch: Submission, outputs: string[]): Promise<void>;
}
