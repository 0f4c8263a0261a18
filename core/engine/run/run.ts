// What a host hands to `advance`, and gets back.

import type { RunSpec } from '../../contracts/run';
import type { AttachmentReader } from '../../datasets/attached-files';
import type { Dataset } from '../../datasets/dataset';
import type { UserError } from '../../errors';
import type { Cause } from '../../gates/gate';
import type { JsonObject } from '../../json';
import type { Budget } from '../../providers/prices/spend';
import type { CollectOptions } from '../../results/collect';
import type { GroupAccount } from '../../storage/group-account';
import type { BatchRecord } from '../../storage/records/batches';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Ending } from '../../storage/records/round';
import type { Summary } from '../../storage/records/summary';
import type { Counts, Tally } from '../../storage/records/tally';
import type { Store } from '../../storage/store';
import type { BatchPorts } from '../batches/open-batches';
import type { CallPorts } from '../executor/ports';
import type { ReuseWindow } from '../prepare/reuse-window';

/** What a run is asked to do. A resume may change its spec's budget and tolerance, and nothing else. */
export interface RunSettings {
  readonly spec: RunSpec;
  readonly hasDataset: boolean;
  /** Whether to reuse no earlier answer. By default, only a run with no dataset does that. */
  readonly fresh?: boolean;
  /** Without one, it reuses the answers of every earlier run in the store. */
  readonly reuseWindow?: ReuseWindow;
  /** Names where its rows come from. A run that has one resumes an unfinished run of the same rows. */
  readonly source?: string;
  /** Runs for which this gives the same name share one budget. */
  readonly sharedBudget?: (fingerprint: string) => string;
  /** Where it is set, even with no limit, the run's spend also counts for its month. */
  readonly monthlyBudget?: Budget;
}

export interface Run extends RunSettings {
  readonly id: string;
  /** Counts the resumes that keep this id. */
  readonly attempt: number;
  /** When the attempt began, in epoch milliseconds. */
  readonly startedAt: number;
  /** Completes advice such as "raise it and …". */
  readonly howToResume: string;

  /** The step to take after `waitMs`. */
  readonly step: 'prepare' | 'work' | 'collect' | 'finish' | 'done';
  readonly waitMs?: number;
  /** `work` is taken once for each `lane` below `lanes`, side by side. When all have left it, the run goes on. */
  readonly lanes?: number;
  readonly lane?: number;
  /** Set by a host that goes on to `collect` and `finish` after a step has thrown. */
  readonly error?: Cause;
  /** Once it is done. */
  readonly summary?: Summary;
}

/** What a step changes of its run. */
export type NextStep = Pick<Run, 'step' | 'waitMs' | 'lanes' | 'summary'>;

export type RunEvent =
  | { readonly kind: 'preparing'; readonly prepared: PreparedRun }
  | { readonly kind: 'prepared'; readonly run: string; readonly prepared: PreparedRun }
  /** `added` is new since the last such event. A provider's batch has no lane's `tally`. */
  | { readonly kind: 'progress'; readonly prepared: PreparedRun; readonly added: Counts; readonly tally?: Tally }
  | { readonly kind: 'laneEnded'; readonly ending: Ending }
  | { readonly kind: 'storeFailing'; readonly error: Error }
  | { readonly kind: 'batchesOpen'; readonly record: BatchRecord }
  /** The next run takes them up. */
  | { readonly kind: 'batchesLeftOpen'; readonly error: UserError };

export interface RunPorts extends CallPorts {
  readonly store: Store;
  readonly maxInFlight: number;
  readonly output: Output;
  /** The monthly budget that it shares with runs of other jobs. */
  readonly groupAccount?: GroupAccount;
  /** Adds the variables that are read when a run starts. */
  readVariables?(): Promise<JsonObject>;
  /** Called only while rows or attached files remain to be read. */
  openDataset(spec: RunSpec): Promise<Dataset | undefined>;
  /** Asked before each step that spends, and at each checkpoint. */
  isStopped(): Promise<boolean>;
  /** Set where a step's time is limited and billed. */
  readonly timeLimit?: TimeLimit;
  /** Runs `work` while no other process works as that lane. Needed where a step can outlive its run. */
  asLane?<Result>(lane: number, work: (isLost?: () => Promise<boolean>) => Promise<Result>): Promise<Result>;
  onEvent?(event: RunEvent): void;
  /** The command that resumes the run under a higher budget, where there is one. */
  resumeCommand?(budget: Budget): string;
}

export interface TimeLimit {
  /** When a step must be done, in epoch milliseconds, with time left to store its work. */
  readonly deadline: number;
  /** When a step that can go on later stores its work and returns. */
  readonly pauseAt: number;
}

export interface Output extends Pick<CollectOptions, 'format' | 'onRows'> {
  /** Where the results from this chunk on go. Only a step with a time limit writes more than one part. */
  part(firstChunk: number): Promise<Required<Pick<CollectOptions, 'results' | 'failed'>>>;
  /** Told the keys of all the parts, once they are written. */
  onComplete?(parts: string[]): Promise<void>;
}

export function mustPause({ timeLimit }: RunPorts): boolean {
  return timeLimit !== undefined && Date.now() > timeLimit.pauseAt;
}

/** Opens the dataset when the first file is needed, as most runs attach none. */
export function attachmentReaderOf(ports: RunPorts, spec: RunSpec): AttachmentReader {
  let opening: Promise<Dataset | undefined> | undefined;
  return async (path) => {
    opening ??= ports.openDataset(spec).catch((error) => {
      opening = undefined;
      throw error;
    });
    const { readAttachment } = (await opening) as Required<Dataset>;
    return readAttachment(path);
  };
}

export function batchPortsOf(ports: RunPorts): BatchPorts {
  const wasStopped = ports.stop?.aborted;
  return {
    readSecret: ports.readSecret,
    shouldPause: () => mustPause(ports) || ports.stop?.aborted !== wasStopped,
    onStored: (prepared, added) => ports.onEvent?.({ kind: 'progress', prepared, added }),
    onWait: (record) => ports.onEvent?.({ kind: 'batchesOpen', record }),
  };
}

export function asLane<Result>(
  ports: RunPorts,
  lane: number,
  work: (isLost?: () => Promise<boolean>) => Promise<Result>,
): Promise<Result> {
  return ports.asLane ? ports.asLane(lane, work) : work();
}
