import { NOTHING, type Spend } from '../../providers/prices/spend';
import { Journal } from '../../storage/journal';
import { AnswerLine, FailureLine } from '../../storage/lines';
import type { LaneRecord, Round } from '../../storage/records/round';
import { addToTimeline, countLatency, countUsage, newTally, type Tally } from '../../storage/records/tally';
import type { RunFiles } from '../../storage/run-files';
import { writeRecord } from '../../storage/store';
import { BudgetReservations } from '../executor/budget';
import type { Try } from '../executor/ports';
import type { RowTask } from './open-rows';

type Position = Pick<LaneRecord, 'chunk' | 'pacers' | 'ending'>;

/** Everything that a lane or a provider's batch must not lose: its answers, its failures, its spend and its counts. */
export class WorkerState {
  public readonly budget: BudgetReservations;
  public readonly tally: Tally;
  public readonly journal: Journal;

  public constructor(
    private readonly files: RunFiles,
    private readonly round: Round,
    private readonly lane: number,
    /** The lane's last checkpoint. */
    earlier?: LaneRecord,
  ) {
    // After a kill nobody knows what was spent under the ceiling, so all of it counts.
    this.budget = new BudgetReservations(round.share, earlier?.ceiling ?? earlier?.spent ?? NOTHING);
    this.journal = new Journal(files);
    this.tally = earlier?.tally ?? newTally();
    addToTimeline(this.tally);
  }

  /** Counts a try, and keeps its answer or its failure. */
  public record(task: RowTask, { outcome, charge: { usage, usd = 0 }, next, latencyMs }: Try): void {
    const { tally, journal } = this;
    const { chunk, row, line } = task.row;
    if (usage) countUsage(tally, usage, usd);
    if (outcome.failure?.code === 'throttled') tally.throttled++;
    if (next === 'postpone') return;

    const { answer, failure, reply } = next === 'done' ? task.result : outcome;
    if (answer) {
      tally.answered++;
      if (latencyMs !== undefined) countLatency(tally, latencyMs);
      const text = AnswerLine.format(
        row,
        line.key,
        usage?.inputTokens ?? 0,
        usage?.outputTokens ?? 0,
        usd,
        answer.text,
      );
      journal.append('answers', chunk, text);
    } else {
      if (next === 'done') tally.failed++;
      const text = FailureLine.format({ row, failure, reply: reply?.text, next: next === 'done' ? undefined : next });
      journal.append(`failures/${this.round.attempt}`, chunk, text);
    }
  }

  /** A lane's checkpoint. Until the lane has ended, it holds a ceiling for the calls up to the next one. */
  public async checkpoint(position: Position): Promise<void> {
    const tally = await this.storeLines();
    await this.budget.record((ceiling) => this.write(position, tally, position.ending ? undefined : ceiling));
  }

  /** A provider's batch has its whole worst case as the ceiling, until its results are in. */
  public async saveBatch(ceiling?: Spend): Promise<void> {
    await this.write({ chunk: 0 }, await this.storeLines(), ceiling);
  }

  /** Lines go before the record that says how far they reach. Returns the tally that they add up to. */
  private async storeLines(): Promise<Tally> {
    addToTimeline(this.tally);
    const tally = structuredClone(this.tally);
    await this.journal.flush();
    return tally;
  }

  private write(position: Position, tally: Tally, ceiling: Spend | undefined): Promise<void> {
    const { number, attempt } = this.round;
    const record: LaneRecord = { version: 2, attempt, ...position, tally, spent: this.budget.spent, ceiling };
    return writeRecord(this.files.store, this.files.keys.lane(number, this.lane), record);
  }
}
