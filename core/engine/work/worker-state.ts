import { NOTHING, type Spend } from '../../providers/prices/spend';
import type { Decoded } from '../../providers/protocols/protocol';
import { type Failure, isRowsOwn, NOT_KEPT } from '../../providers/replies/failures';
import { Journal } from '../../storage/journal';
import { AnswerLine, type FailedTry, FailureLine, type OpenRow } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { LaneRecord, Round } from '../../storage/records/round';
import { addToTimeline, countBill, countLatency, newTally, type Tally } from '../../storage/records/tally';
import type { RunFiles } from '../../storage/run-files';
import { writeRecord } from '../../storage/store';
import { BudgetReservations } from '../executor/budget';
import type { Try } from '../executor/ports';
import { originOf } from '../tasks/answer';
import type { RowTask } from './open-rows';
import { PackTask, type RowTry, type WorkTask } from './pack-task';

type Position = Pick<LaneRecord, 'chunk' | 'pacers' | 'surcharge' | 'ending'>;

/** Everything that a lane or a provider's batch must not lose: its answers, its failures, its spend and its counts. */
export class WorkerState {
  public readonly budget: BudgetReservations;
  public readonly tally: Tally;
  public readonly journal: Journal;

  public constructor(
    private readonly files: RunFiles,
    private readonly prepared: PreparedRun,
    private readonly round: Round,
    private readonly lane: number,
    /** The lane's last checkpoint. */
    earlier?: LaneRecord,
  ) {
    // After a kill nobody knows what was spent under the ceiling, so all of it counts.
    this.budget = new BudgetReservations(round.share, earlier?.ceiling ?? earlier?.spent ?? NOTHING, round.maxAtRisk);
    this.journal = new Journal(files);
    this.tally = earlier?.tally ?? newTally();
    addToTimeline(this.tally);
  }

  /** Counts a try, and keeps its answer or its failure. */
  public record(task: WorkTask, tried: Try): void {
    const { outcome, charge, next } = tried;
    if (charge.bill) countBill(this.tally, charge.bill);
    if (outcome.failure?.code === 'throttled') this.tally.throttled++;
    if (next === 'postpone') return;
    if (!(task instanceof PackTask)) this.recordRow(task, tried);
    else for (const share of task.shareOut(tried, this.prepared.shape.logprobs === true)) this.recordRow(...share);
  }

  private recordRow(task: RowTask, tried: RowTry): void {
    const { answer, failure, reply } = tried.next === 'done' ? task.result : tried.outcome;
    if (!answer) this.recordFailure(task.row, tried, failure, reply?.text);
    else if (task.row.trial === undefined) this.recordAnswer(task.row, tried, answer);
    else this.recordFailure(task.row, tried, NOT_KEPT, answer.text);
  }

  private recordAnswer({ chunk, row, line }: OpenRow, tried: RowTry, answer: Decoded): void {
    const { call, outcome, charge, latencyMs, rows, sharesCall } = tried;
    const { tally } = this;
    const origin = originOf(this.prepared.spec, call, answer, rows);
    tally.answered++;
    if (origin?.fallback) tally.byFallback++;
    if (latencyMs !== undefined) countLatency(tally, latencyMs);
    const { isUsageImplausible } = outcome;
    const notes = isUsageImplausible || sharesCall ? { ...origin, isUsageImplausible, sharesCall } : origin;
    this.journal.append('answers', chunk, AnswerLine.format(row, line.key, charge.bill, answer.text, notes));
  }

  private recordFailure(
    { chunk, row, line, earlier, trial }: OpenRow,
    tried: RowTry,
    failure: Failure,
    reply?: string,
  ): void {
    const { call, outcome, charge, next, wasSkipped, sharesCall, pack, confidence } = tried;
    const { isUsageImplausible } = outcome;
    const hasFailed = next === 'done' && trial === undefined;
    if (hasFailed) this.tally.failed++;
    const failedTry: FailedTry = {
      row,
      failure,
      reply,
      model: call.request.model,
      bill: charge.bill,
      isUsageImplausible,
      wasSkipped,
      sharesCall,
      trial,
      pack,
      confidence,
      next: next === 'retry' || next === 'call' ? next : undefined,
      ...(hasFailed && { key: line.key, failedRuns: (earlier?.failedRuns ?? 0) + (isRowsOwn(failure) ? 1 : 0) }),
    };
    this.journal.append(`failures/${this.round.attempt}`, chunk, FailureLine.format(failedTry));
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
