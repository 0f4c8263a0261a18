import { setTimeout as sleep } from 'node:timers/promises';
import { timeOfRun } from '../../contracts/run-id';
import { UserError } from '../../errors';
import type { SecretReader } from '../../providers/auth/ports';
import type { BatchApiSpec } from '../../providers/endpoints/batch-api';
import { type BatchRecord, findBatchRecord } from '../../storage/records/batches';
import type { Plan } from '../../storage/records/prepared';
import type { Ending } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { advanceBatches, type BatchTurn } from '../batches/advance';
import { settleOpenBatches } from '../batches/earlier';
import type { Wait } from '../batches/timing';

export interface LocalBatchOptions {
  readonly readSecret: SecretReader;
  /** Cancels the batches, and waits for what they have answered. */
  readonly stop?: AbortSignal;
  /** Leaves them to the next run. */
  readonly abandon?: AbortSignal;
  /** Told before each wait for the provider. */
  onBatchesOpen?(record: BatchRecord): void;
}

/** A run's dealings with a Batch API, sleeping between polls. */
export class LocalBatches {
  private readonly turn: Pick<BatchTurn, 'readSecret' | 'shouldPause' | 'startedAt'>;

  public constructor(
    private readonly run: RunFiles,
    private readonly plan: Plan,
    private readonly options: LocalBatchOptions,
    private readonly checkLease: () => Promise<void>,
  ) {
    this.turn = { readSecret: options.readSecret, shouldPause: () => false, startedAt: timeOfRun(run.id) };
  }

  /** Returns once no earlier run's batch is open. */
  public async settleEarlier(reuses: string[]): Promise<void> {
    for (;;) {
      const { isStopped, turn, plan } = this;
      const wait = await settleOpenBatches(this.run.store, turn, { ...turn, plan, reuses, isStopped });
      if (!wait) return;
      if (!(await this.sleep(wait, isStopped))) throw new UserError('Stopped; the next run takes up the open batches');
    }
  }

  public async work(spec: BatchApiSpec, round: Pick<BatchTurn, 'attempt' | 'allowances'>): Promise<Ending> {
    for (;;) {
      const { isStopped } = this;
      const shouldPause = (): boolean => this.isStopped !== isStopped;
      const next = await advanceBatches(this.run, this.plan, spec, { ...this.turn, ...round, isStopped, shouldPause });
      if ('kind' in next) return next;
      if (!(await this.sleep(next, isStopped))) return { kind: 'stopped' };
    }
  }

  private get isStopped(): boolean {
    return this.options.stop?.aborted ?? false;
  }

  /** Wakes at the next interrupt. Returns whether to go on. */
  private async sleep({ waitMs }: Wait, isCancelling: boolean): Promise<boolean> {
    const { stop, abandon, onBatchesOpen } = this.options;
    onBatchesOpen?.((await findBatchRecord(this.run.store)) as BatchRecord);
    await sleep(waitMs, undefined, { signal: isCancelling ? abandon : stop }).catch(() => {});
    await this.checkLease();
    return !(isCancelling && abandon?.aborted);
  }
}
