import type { Outcome } from '../../providers/client';
import { costOf } from '../../providers/prices/rates';
import { NOTHING, type Spend } from '../../providers/prices/spend';
import { FAILURE_KINDS, type Failure } from '../../providers/replies/failures';
import { Journal } from '../../storage/journal';
import type { LaneRecord, Round } from '../../storage/records/round';
import { countUsage, newTally, sample, type Tally } from '../../storage/records/tally';
import type { RunFiles } from '../../storage/run-files';
import { readRecord } from '../../storage/store';
import { BudgetReservations } from '../executor/budget';
import type { Call } from './open-rows';

/** Everything that a lane must not lose: its answers, its spend and its counts. */
export class WorkerState {
  public static async open(run: RunFiles, round: Round, lane: number): Promise<WorkerState> {
    const key = run.laneKey(round.number, lane);
    const earlier = await readRecord<LaneRecord>(run.store, key, 1);
    return earlier ? new WorkerState(run, key, round, earlier) : WorkerState.blank(run, round, lane);
  }

  /** Starts from nothing, whatever is stored. */
  public static blank(run: RunFiles, round: Round, lane: number): WorkerState {
    const fresh: LaneRecord = {
      version: 1,
      attempt: round.attempt,
      spent: NOTHING,
      chunk: 0,
      tries: {},
      tally: newTally(),
    };
    return new WorkerState(run, run.laneKey(round.number, lane), round, fresh);
  }

  public readonly budget: BudgetReservations;
  public readonly tally: Tally;
  private readonly journal: Journal;

  private constructor(
    private readonly run: RunFiles,
    private readonly key: string,
    round: Round,
    /** The last checkpoint before this turn of the lane. */
    public readonly earlier: LaneRecord,
  ) {
    // After a kill nobody knows what was spent under the ceiling, so all of it counts.
    this.budget = new BudgetReservations(round.share, earlier.ceiling ?? earlier.spent);
    this.journal = new Journal(run, round.attempt);
    this.tally = earlier.tally;
    sample(this.tally);
  }

  /** Settles a call's reservation, keeps its answer if it has one, and returns what it took. */
  public settle(call: Call, { answer, failure, usage }: Outcome): Spend {
    // Without usage, an answer or an unknown outcome counts at its worst case, and an HTTP error as nothing.
    let spent = !failure || FAILURE_KINDS[failure.code].billed ? call.worst : NOTHING;
    if (usage) {
      spent = { tokens: usage.inputTokens + usage.outputTokens, usd: call.price ? costOf(call.price, usage) : 0 };
      countUsage(this.tally, usage, spent.usd);
    }
    this.budget.settle(call.worst, spent);
    if (failure?.code === 'throttled') this.tally.throttled++;
    if (answer) {
      this.tally.answered++;
      this.journal.answered(call, answer.text, usage, usage ? spent.usd : 0);
    }
    return spent;
  }

  public fail(call: Call, failure: Failure): void {
    this.tally.failed++;
    this.journal.failed(call, failure);
  }

  public flush(): Promise<void> {
    return this.journal.flush();
  }

  /** Like `save`, for a provider's batch: its whole worst case is the ceiling, until its results are in. */
  public async account(ceiling?: Spend): Promise<void> {
    sample(this.tally);
    await this.flush();
    const record: LaneRecord = { ...this.earlier, tally: this.tally, spent: this.budget.spent, ceiling };
    await this.run.store.write(this.key, JSON.stringify(record));
  }

  /** Stores the answers, and only then the record that says how far they reach. An ending closes the ceiling. */
  public async save(state: Pick<LaneRecord, 'chunk' | 'tries' | 'pacer' | 'ending'>): Promise<void> {
    sample(this.tally);
    const tally = structuredClone(this.tally);
    await this.journal.flush();
    await this.budget.record((ceiling) => {
      const { attempt } = this.earlier;
      const record: LaneRecord = {
        version: 1,
        attempt,
        ...state,
        tally,
        spent: this.budget.spent,
        ceiling: state.ending ? undefined : ceiling,
      };
      return this.run.store.write(this.key, JSON.stringify(record));
    });
  }
}
