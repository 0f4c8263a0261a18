import { randomBytes } from 'node:crypto';
import type { SecretReader } from '../../providers/auth/ports';
import type { BatchResult, BatchService, BatchStatus } from '../../providers/batch-apis/service';
import { type Outcome, outcomeOfReply } from '../../providers/client';
import type { Connection } from '../../providers/connection';
import { batchTermsOf } from '../../providers/endpoints/batch-api';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import { failureOfReply } from '../../providers/http/failures';
import { plus } from '../../providers/prices/spend';
import { protocolFor } from '../../providers/protocols/adapters';
import type { Protocol } from '../../providers/protocols/protocol';
import { FAILURE_KINDS, type Failure, NoAnswerError } from '../../providers/replies/failures';
import type { ChatRequest } from '../../request/schema';
import { type BatchRecord, type OpenBatch, RECORD_KEY } from '../../storage/records/batches';
import type { Plan } from '../../storage/records/prepared';
import type { Counts } from '../../storage/records/tally';
import { RunFiles } from '../../storage/run-files';
import { type Store, writeRecord } from '../../storage/store';
import { OVERRUN } from '../work/lane';
import type { Call } from '../work/open-rows';
import { WorkerState } from '../work/worker-state';
import { idOf, readBatchRows, removeBatchRows, writeBatchRows } from './batch-rows';
import { drain } from './drain';
import { batchCallMaker, type Gathered } from './gather';
import { Outputs } from './outputs';
import { batchConnection, batchServiceFor } from './service';
import { type Wait, waitFor } from './timing';

const CONFLICT = 409;
const MAX_MISSES = 30;
/** A full queue is tried for longer, as each try halves the batch. */
const MAX_SETBACKS = { queueFull: 10, other: 3 };
const EXPIRED: Failure = { code: 'timed_out', summary: 'The provider ended the batches unanswered; try again later' };

/** `wait` and `cancel` both drop a batch that the provider has not created. */
export type Aim = 'send' | 'wait' | 'cancel';

export interface BatchPorts {
  readonly readSecret: SecretReader;
  /** Whether to return, though more could be done now. */
  shouldPause(): boolean;
  /** Told what each batch adds, once that is stored. */
  onStored?(plan: Plan, counts: Counts): void;
}

/** Takes each of a store's batches from its rows to its stored results. Any step can be taken again after a kill. */
export class OpenBatches {
  /** Stores the record once `work` has ended. */
  public static async use<Result>(
    store: Store,
    record: BatchRecord,
    endpoint: EndpointSpec,
    ports: BatchPorts,
    work: (batches: OpenBatches) => Promise<Result>,
  ): Promise<Result> {
    const run = new RunFiles(store, record.run);
    const connection = batchConnection(endpoint, ports.readSecret);
    const [service, protocol] = [await batchServiceFor(endpoint, record.spec, connection), await protocolFor(endpoint)];
    const batches = new OpenBatches(run, await run.readPlan(), record, connection, service, protocol, ports);
    try {
      const result = await work(batches);
      await batches.save();
      return result;
    } finally {
      await connection.close();
    }
  }

  /** Whether the provider put a batch off in this turn, so that the next should wait. */
  public wasPutOff = false;

  private constructor(
    private readonly run: RunFiles,
    private readonly plan: Plan,
    private readonly record: BatchRecord,
    private readonly connection: Connection,
    private readonly service: BatchService,
    private readonly protocol: Protocol,
    private readonly ports: BatchPorts,
  ) {}

  public nextPoll(startedAt: number, cancelAt: number): Wait {
    return waitFor(this.service.url, startedAt, cancelAt);
  }

  public lineOf(call: Call): string {
    return `${JSON.stringify(this.service.line(idOf(call), this.protocol.encodeBody(call.request)))}\n`;
  }

  /** Records a new batch and then sends it. */
  public async submit({ model, lines, worst, next }: Gathered): Promise<void> {
    const { record } = this;
    const name = `cdk-chat-completions-${randomBytes(12).toString('hex')}`;
    const batch: OpenBatch = { name, model, startedAt: Date.now(), lane: record.lanes++, rows: lines.length, worst };
    await writeBatchRows(this.run.store, name, lines);
    record.open.push(batch);
    record.next = next;
    await this.save();
    if (await passingFailure(this.send(batch))) this.wasPutOff = true;
  }

  /** Takes every open batch as far as it can go now. Throws if the provider refuses us, or has been away too long. */
  public async tend(aim: Aim): Promise<void> {
    const { record } = this;
    let missed: Failure | undefined;
    for (const batch of [...record.open]) {
      missed = (await passingFailure(this.advance(batch, aim))) ?? missed;
      if (this.ports.shouldPause()) break;
    }
    record.misses = missed ? record.misses + 1 : 0;
    record.lastMiss = missed;
    if (!missed) return;
    this.wasPutOff = true;
    if (record.misses < MAX_MISSES) return;
    await this.save();
    throw new NoAnswerError(missed);
  }

  private async advance(batch: OpenBatch, aim: Aim): Promise<void> {
    if (batch.stored) return this.remove(batch, batch.stored);
    // An earlier try may have reached the provider, though its reply never reached us.
    if (!batch.id && batch.file) {
      this.noteCreated(batch, await this.service.find(batch));
      await this.save();
    }
    if (!batch.id) return this.sendOrDrop(batch, aim);
    const status = await this.service.status(batch);
    if (status.state === 'cancelling') return;
    if (status.state !== 'working') return this.close(batch, status, aim === 'cancel');
    if (aim !== 'cancel') return;
    // A batch that is about to end refuses to be cancelled, and the next poll finds it ended.
    await this.service.cancel(batch).catch((error) => {
      if (!(error instanceof NoAnswerError)) throw error;
      if (error.failure.code !== 'bad_request' && error.failure.status !== CONFLICT) throw error;
    });
  }

  /** For a batch that is known not to exist at the provider. */
  private async sendOrDrop(batch: OpenBatch, aim: Aim): Promise<void> {
    const { record } = this;
    const isLastPoll = record.misses >= MAX_MISSES - 1;
    if (aim === 'send' && !isLastPoll) {
      batch.file ??= await this.service.findUpload(batch);
      return this.send(batch);
    }
    if (isLastPoll) record.halt ??= record.lastMiss;
    // The file is wanted only to delete it, and that must not hold up the rows.
    batch.file ??= await this.service.findUpload(batch).catch((error) => {
      if (error instanceof NoAnswerError) return undefined;
      throw error;
    });
    await this.close(batch, { state: 'cut_short', outputs: [] }, true);
  }

  private async send(batch: OpenBatch): Promise<void> {
    await this.booksOf(batch).account(batch.worst);
    try {
      batch.file ??= await this.service.upload(batch, await this.linesOf(batch));
      await this.save();
      this.noteCreated(batch, await this.service.create(batch));
      await this.save();
    } catch (error) {
      if (!(error instanceof NoAnswerError) || !isRefusal(error.failure, batch)) throw error;
      await this.close(batch, { state: 'failed', outputs: [], failure: error.failure });
    }
  }

  private noteCreated(batch: OpenBatch, id: string | undefined): void {
    batch.id = id;
    if (id) this.record.summary.batches++;
  }

  private async linesOf({ name }: OpenBatch): Promise<Buffer> {
    const toCall = batchCallMaker(this.plan);
    const rows = await readBatchRows(this.run.store, name);
    return Buffer.concat(rows.map((row) => Buffer.from(this.lineOf(toCall(row)))));
  }

  private async close(batch: OpenBatch, status: BatchStatus, wasCancelled = false): Promise<void> {
    const { state, outputs, failure } = status;
    const { record, plan } = this;
    const books = this.booksOf(batch);
    const results = new Outputs(this.service, batch, status);
    const drained = await drain(plan, books, {
      rows: await readBatchRows(this.run.store, batch.name),
      state,
      results,
      isLastTry: record.setbacks > 0,
      outcomeOf: (request, reply) => this.outcomeOf(request, reply),
    });
    const { answered, failed } = books.tally;
    record.spent = plus(record.spent, books.budget.spent);
    record.summary.answered += answered;
    if (record.summary.savedUsd !== undefined) record.summary.savedUsd += drained.savedUsd;
    record.hasLeftovers ||= answered + failed < batch.rows;
    if (drained.isOverrun) record.halt = OVERRUN;
    if (answered + failed > 0) this.noteSuccess();
    else if (!wasCancelled) this.noteSetback(batch, failure ?? drained.failure ?? EXPIRED);
    batch.stored = outputs;
    batch.keepsOutputs = results.loss !== undefined;
    await this.save();
    this.ports.onStored?.(plan, books.tally);
    await this.remove(batch, outputs);
  }

  /** Takes back what a full queue cost: first the batches' size, then their number. */
  private noteSuccess(): void {
    const { record } = this;
    const mostRows = record.spec.maxRows ?? batchTermsOf(record.endpoint).maxRows;
    record.setbacks = 0;
    if (record.maxRows < mostRows) record.maxRows = Math.min(mostRows, record.maxRows * 2);
    else if (record.maxOpen) record.maxOpen++;
  }

  /** A batch has ended with no result at all. */
  private noteSetback(batch: OpenBatch, failure: Failure): void {
    const { record } = this;
    const others = record.open.filter((other) => other !== batch && !other.stored).length;
    const { isQueueFull } = failure;
    this.wasPutOff = true;
    if (!mayPass(failure)) record.halt ??= failure;
    if (isQueueFull) record.maxOpen = Math.max(1, others);
    if (others > 0) return;
    if (isQueueFull) record.maxRows = Math.max(batchTermsOf(record.endpoint).minRows, Math.ceil(batch.rows / 2));
    if (++record.setbacks >= (isQueueFull ? MAX_SETBACKS.queueFull : MAX_SETBACKS.other)) record.halt ??= failure;
  }

  private async remove(batch: OpenBatch, outputs: string[]): Promise<void> {
    const { record } = this;
    await this.service.removeFiles(batch, outputs).catch((error) => {
      if (!(error instanceof NoAnswerError) || (batch.id && mayPass(error.failure))) throw error;
      record.summary.undeleted = [...(record.summary.undeleted ?? []), batch.name].slice(-10);
    });
    await removeBatchRows(this.run.store, batch.name);
    record.open = record.open.filter((other) => other !== batch);
    await this.save();
  }

  private outcomeOf(request: ChatRequest, { status, body }: NonNullable<BatchResult['reply']>): Outcome {
    const reply = { status, headers: {}, body: JSON.stringify(body) };
    if (status === 200) return outcomeOfReply(request, reply, this.protocol, this.connection);
    return { headers: {}, failure: this.connection.redact(failureOfReply(reply, this.service.url.host)) };
  }

  private booksOf({ lane }: OpenBatch): WorkerState {
    return WorkerState.blank(this.run, this.record.round, lane);
  }

  private save(): Promise<void> {
    return writeRecord(this.run.store, RECORD_KEY, this.record);
  }
}

function mayPass({ code }: Failure): boolean {
  return FAILURE_KINDS[code].tries > 1;
}

/** Whether sending the same batch again is no use, and none can have been made. After a create, only a 4xx shows that. */
function isRefusal(failure: Failure, { file }: OpenBatch): boolean {
  const { status = 0, isQueueFull = false } = failure;
  const madeNothing = !file || (status >= 400 && status < 500);
  return madeNothing && (isQueueFull || !mayPass(failure));
}

/** The failure that ended the step, if it may pass by the next poll. Any other is thrown. */
async function passingFailure(step: Promise<void>): Promise<Failure | undefined> {
  try {
    await step;
    return undefined;
  } catch (error) {
    if (error instanceof NoAnswerError && mayPass(error.failure)) return error.failure;
    throw error;
  }
}
