import pMap from 'p-map';
import { type DeliverySpec, isFifo, type Message, targetOf } from '../../contracts/delivery';
import { timeOfRun } from '../../contracts/run-id';
import { summaryOf, UserError } from '../../errors';
import type { Cause } from '../../gates/gate';
import { type CollectedRow, chunkResults } from '../../results/row-results';
import { failedSummary } from '../../results/summary';
import { JobFiles, type JobRun } from '../../storage/job-files';
import type { RowLine } from '../../storage/lines';
import type { RunRequest } from '../../storage/records/job';
import type { PreparedRun } from '../../storage/records/prepared';
import { passes, type Summary } from '../../storage/records/summary';
import { STORE_CONCURRENCY } from '../../storage/run-files';
import { readRecord, writeRecord } from '../../storage/store';
import { howToResume } from './job-run';
import { inBatches, Messages } from './messages';
import type { JobPorts } from './ports';
import { isTest } from './run-inputs';
import { type Outcome, undelivered } from './undelivered';

/** After a kill, at most this many messages go out a second time. */
const CHECKPOINT_MESSAGES = 500;
const BATCHES_AT_ONCE = 16;

/** How far one delivery of a run has come. */
interface Progress {
  readonly version: 1;
  /** What has arrived, in all attempts. */
  messages: number;
  /** The rest is of this attempt. */
  readonly attempt: number;
  chunk: number;
  /** Why a row was not sent. */
  refusal?: Cause;
  hasEnded?: boolean;
}

interface Delivering {
  readonly run: JobRun;
  readonly request: RunRequest;
  readonly prepared: PreparedRun;
  readonly summary: Summary;
  readonly ports: JobPorts;
  readonly pauseAt: number;
}

type RowFilter = (result: CollectedRow, line: RowLine) => boolean;

/** Sends the run's answers where they are wanted, and returns its summary. With nothing, it must be called again. */
export async function deliverAll(
  run: JobRun,
  request: RunRequest,
  prepared: PreparedRun | undefined,
  summary: Summary,
  ports: JobPorts,
): Promise<Summary | undefined> {
  const { deliveries } = request.job;
  const isHeld = !passes(summary) && (summary.status === 'stopped' || summary.status === 'rejected');
  if (!prepared || summary.succeeded === 0 || deliveries.length === 0 || isHeld || isTest(request)) return summary;
  // The rest of the step is for the report.
  const pauseAt = (Date.now() + ports.timeLimit.pauseAt) / 2;
  let result = { ...summary, delivered: 0 };
  for (const [index, delivery] of deliveries.entries()) {
    const sender = new Sender({ run, request, prepared, summary, ports, pauseAt }, delivery, nameOf(deliveries, index));
    const { hasEnded, refusal, messages } = await sender.send();
    if (!hasEnded) return undefined;
    const ended = refusal && passes(result) ? failedSummary(run.id, refusal, result) : result;
    result = { ...ended, delivered: result.delivered + messages };
  }
  return result;
}

/** It stays the same when a deploy corrects a delivery's options, or adds one to another target. */
function nameOf(deliveries: DeliverySpec[], index: number): string {
  const target = targetOf(deliveries[index] as DeliverySpec);
  return `${target} ${deliveries.slice(0, index).filter((earlier) => targetOf(earlier) === target).length}`;
}

/** Takes one delivery through a run's chunks, and records which rows have arrived. */
class Sender {
  private progress: Progress;

  public constructor(
    private readonly context: Delivering,
    private readonly delivery: DeliverySpec,
    private readonly name: string,
  ) {
    this.progress = { version: 1, messages: 0, attempt: context.request.attempt, chunk: 0 };
  }

  public async send(): Promise<Progress> {
    const { run, prepared, pauseAt } = this.context;
    const key = run.keys.delivery(this.name);
    const stored = await readRecord<Progress>(run.store, key, 1);
    this.progress =
      stored?.attempt === this.progress.attempt ? stored : { ...this.progress, messages: stored?.messages ?? 0 };
    const { progress } = this;
    if (progress.hasEnded) return progress;
    try {
      const isWanted = await this.rowFilter();
      while (!progress.hasEnded && progress.chunk < prepared.chunks.length) {
        if (!(await this.sendChunk(isWanted))) return progress;
        if (++progress.chunk < prepared.chunks.length && Date.now() > pauseAt) return progress;
      }
      progress.hasEnded = true;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.end({ cause: summaryOf(error), detail: error.message });
    } finally {
      await writeRecord(run.store, key, progress);
    }
    return progress;
  }

  /** Returns whether it came to the chunk's end. */
  private async sendChunk(isWanted: RowFilter): Promise<boolean> {
    const { run, request, prepared, ports, pauseAt } = this.context;
    const { progress, delivery } = this;
    const { lines, resultOf } = await chunkResults(run, prepared, request.attempt, progress.chunk);
    const key = run.keys.delivery(this.name, progress.chunk);
    // A byte for each row, which is 1 once it has arrived.
    const arrived = (await run.store.read(key)) ?? Buffer.alloc(lines.length);
    const messages = new Messages(run, prepared, ports.name, delivery, this.name);
    for (let row = 0; row < lines.length && !progress.hasEnded; ) {
      const places = new Map<Message, number>();
      for (; row < lines.length && places.size < CHECKPOINT_MESSAGES; row++) {
        const result = arrived[row] ? undefined : resultOf(row);
        const line = lines[row] as RowLine;
        const message = result && isWanted(result, line) && (await messages.of(result, line));
        if (message) places.set(message, row);
      }
      if (places.size === 0) break;
      const before = progress.messages;
      try {
        await this.sendAll([...places.keys()], (message) => arrived.writeUInt8(1, places.get(message)));
      } finally {
        await run.store.write(key, arrived);
        await writeRecord(run.store, run.keys.delivery(this.name), progress);
      }
      // A target that takes none of these will take none of the rest.
      if (progress.messages === before) progress.hasEnded = true;
      if (row < lines.length && Date.now() > pauseAt) return false;
    }
    return true;
  }

  private async sendAll(messages: Message[], onArrived: (message: Message) => void): Promise<void> {
    const { run, request, ports } = this.context;
    const { progress, delivery } = this;
    const [target, resume] = [targetOf(delivery), howToResume(request)];
    if (await run.isStopRequested(request.attempt))
      throw new UserError(`It was stopped while its answers went to ${target}; ${resume} to send the rest`);
    const room = Math.max(0, (delivery.maxMessages ?? Number.POSITIVE_INFINITY) - progress.messages);
    const errors: unknown[] = [];
    const sendBatch = async (batch: Message[]): Promise<void> => {
      if (progress.hasEnded || errors.length > 0) return;
      const refusals = await ports.deliver(delivery, batch).catch((error) => void errors.push(error));
      for (const message of batch.filter(({ id }) => refusals?.has(id) === false)) {
        onArrived(message);
        progress.messages++;
      }
      const [refusal] = refusals?.values() ?? [];
      if (!refusal) return;
      const cause = `The answer is kept, but ${target} refused it (${refusal.name}); check its size and the target's policy, then ${resume}`;
      progress.refusal ??= { cause, detail: `${cause}. ${refusal.message}` };
      // Later rows must not overtake it.
      if (isFifo(delivery)) progress.hasEnded = true;
    };
    await pMap(inBatches(messages.slice(0, room)), sendBatch, { concurrency: isFifo(delivery) ? 1 : BATCHES_AT_ONCE });
    // Thrown only now, so that the batches that were in flight are recorded.
    if (errors.length > 0) throw errors[0];
    if (messages.length <= room || progress.refusal) return;
    throw new UserError(
      `The run has more than ${delivery.maxMessages} messages for ${target}, and sent only that many. ` +
        `Narrow the delivery's where or raise its maxMessages, deploy, and ${resume}`,
    );
  }

  private end(refusal: Cause): void {
    this.progress.refusal ??= refusal;
    this.progress.hasEnded = true;
  }

  private async rowFilter(): Promise<RowFilter> {
    const { run, prepared, summary } = this.context;
    const isGood = ({ status, unmet }: CollectedRow): boolean =>
      status === 'succeeded' && (!unmet?.length || summary.excuse !== undefined);
    if (!this.delivery.onlyNew) return isGood;
    const others = prepared.oldestAnswer === undefined ? [] : await new JobFiles(run.store).runs();
    const outcomes = await pMap(
      others.filter(({ id }) => id !== run.id),
      (other) => this.outcomeOf(other),
      { concurrency: STORE_CONCURRENCY },
    );
    const isUndelivered = await undelivered(run, prepared, this.name, outcomes);
    const start = Math.floor(timeOfRun(run.id) / 1000);
    const isNew: RowFilter = ({ from, answer }, { key }) => {
      const boughtAt = answer?.boughtAt ?? 0;
      return !from || (from === 'duplicate' && boughtAt >= start) || isUndelivered(key, boughtAt);
    };
    return (result, line) => isGood(result) && isNew(result, line);
  }

  private async outcomeOf(run: JobRun): Promise<Outcome> {
    const progress = await readRecord<Progress>(run.store, run.keys.delivery(this.name), 1);
    if (progress) return { run, hasSent: progress.messages > 0, hasFailed: !progress.hasEnded || !!progress.refusal };
    const { deliveries = [] } = (await run.findRequest())?.job ?? {};
    return { run, hasSent: false, hasFailed: deliveries.some((_, index) => nameOf(deliveries, index) === this.name) };
  }
}
