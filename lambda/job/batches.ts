import { readSecret } from '../../core/aws/secrets';
import { advanceBatches } from '../../core/engine/batches/advance';
import { type NextRun, settleOpenBatches } from '../../core/engine/batches/earlier';
import type { BatchPorts } from '../../core/engine/batches/open-batches';
import type { Wait } from '../../core/engine/batches/timing';
import { summaryOf, UserError } from '../../core/errors';
import type { JobRun, RunRequest } from '../../core/storage/job-files';
import { withLease } from '../../core/storage/lease';
import { findBatchRecord, hasOpenBatches } from '../../core/storage/records/batches';
import type { Plan } from '../../core/storage/records/prepared';
import type { Allowance, Ending } from '../../core/storage/records/round';
import { log } from '../log';
import { type Clock, store } from './job';
import { laneLease } from './turn';
import { emitCounts } from './work';

/** One attempt's dealings with a Batch API in one invocation. Whatever has to wait is handed to the state machine. */
export class JobBatches {
  private readonly ports: BatchPorts;

  public constructor(
    private readonly run: JobRun,
    private readonly request: RunRequest,
    private readonly clock: Clock,
  ) {
    this.ports = { readSecret, shouldPause: clock.shouldPause, onStored: emitCounts };
  }

  /** Ends the batches that another run or attempt left open. */
  public async settleEarlier(nextRun: Omit<NextRun, 'isStopped'>): Promise<Wait | undefined> {
    const record = await findBatchRecord(store);
    const isOurs = record?.run === this.run.id && record.round.attempt === this.request.attempt;
    if (isOurs || !record?.open.length) return undefined;
    return this.asLane(() => settleOpenBatches(store, this.ports, { ...nextRun, isStopped: false }));
  }

  /** Undefined where the run does not use a Batch API. */
  public async advance(plan: Plan, startedAt: number, allowances: Allowance[]): Promise<Wait | Ending | undefined> {
    const { batchApi } = plan.spec;
    const turn = { ...this.ports, attempt: this.request.attempt, startedAt, allowances, isStopped: false };
    return batchApi && this.asLane(() => advanceBatches(this.run, plan, batchApi, turn));
  }

  /** If they cannot be ended, the results are still written, and the next run takes them up. */
  public async cancel(): Promise<Wait | undefined> {
    if (!(await hasOpenBatches(store))) return undefined;
    try {
      return await this.asLane(() => settleOpenBatches(store, this.ports));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      log({ step: 'collect', run: this.run.id, error: summaryOf(error) });
      return undefined;
    }
  }

  /** An invocation outlives a stopped execution, and the next execution waits for a lane's lease. */
  private asLane<Result>(work: () => Promise<Result>): Promise<Result> {
    return withLease(store, laneLease(0), this.clock, work);
  }
}

export function secondsOf(wait: Wait | undefined): number {
  return Math.ceil((wait?.waitMs ?? 0) / 1000);
}
