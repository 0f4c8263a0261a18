import type { Listing } from '../../aws/s3-dataset';
import type { DeliverySpec, Message, Refusals } from '../../contracts/delivery';
import type { DatasetSpec, JobSpec } from '../../contracts/job';
import type { MetricName } from '../../contracts/metrics';
import type { Dataset } from '../../datasets/dataset';
import type { JsonObject } from '../../json';
import type { GroupAccount } from '../../storage/group-account';
import type { RunPorts, TimeLimit } from '../run/run';

/** What a deployed job needs of the cloud around it. */
export interface JobPorts extends Pick<RunPorts, 'store' | 'readSecret' | 'connect' | 'maxInFlight'> {
  /** As events and metrics give it. */
  readonly name: string;
  /** Set for a job in a group. */
  readonly groupAccount?: GroupAccount;
  readonly timeLimit: TimeLimit;
  isRunning(execution: string): Promise<boolean>;
  /** Starts another execution of this job. */
  startExecution(stateMachine: string, input: object): Promise<unknown>;
  stackStatus(stack: string): Promise<string>;
  /** The key of the object that an upload event names. Undefined for the job's own files. */
  uploadedKey(bucket: string, keyInEvent: string): Promise<string | undefined>;
  withInputs(inputs: JobSpec['inputs'], variables: JsonObject): Promise<JsonObject>;
  listDataset(dataset: DatasetSpec, key: string, versionId?: string): Promise<Listing>;
  /** The same for a key in the job's own store. */
  listInbox(dataset: DatasetSpec, key: string): Promise<Listing>;
  openListing(listing: Listing): Dataset;
  /** Sends one batch. Returns the messages that the target refuses, and throws an error that may pass. */
  deliver(delivery: DeliverySpec, messages: Message[]): Promise<Refusals>;
  announce(event: { readonly execution: string }, hasPassed: boolean): Promise<void>;
  /** Never given a prompt, an answer or a provider's message. */
  log(fields: JsonObject): void;
  emitMetrics(values: Partial<Record<MetricName, number>>): void;
}
