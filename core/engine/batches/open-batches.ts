import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import type { AttachmentReader } from '../../datasets/attached-files';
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
import { type Failure, NoAnswerError } from '../../providers/replies/failures';
import { attachedBytes, type StoredRequest } from '../../request/media';
import type { ChatRequest } from '../../request/schema';
import { readBatchCalls } from '../../storage/batch-files';
import { JOB_KEYS } from '../../storage/layout';
import type { OpenRow } from '../../storage/lines';
import type { BatchRecord, OpenBatch } from '../../storage/records/batches';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Counts } from '../../storage/records/tally';
import { RunFiles, STORE_CONCURRENCY } from '../../storage/run-files';
import { type Store, writeRecord } from '../../storage/store';
import { OVERRUN } from '../executor/budget';
import { isTransient } from '../executor/retry-policy';
import { withFiles } from '../executor/with-files';
import { rowTaskMaker } from '../work/open-rows';
import { type WorkTask, workTaskOf } from '../work/pack-task';
import { WorkerState } from '../work/worker-state';
import { Outputs } from './outputs';
import type { Selection } from './select-rows';
import { batchConnection, batchServiceFor } from './service';
import { storeResults } from './store-results';
import { type Wait, waitFor } from './timing';

const CONFLICT = 409;
const MAX_FAILED_POLLS = 30;
/** A full queue is tried for longer, as each try halves the batch. */
const MAX_EMPTY_BATCHES = { queueFull: 10, other: 3 };
const EXPIRED: Failure = { code: 'timed_out', summary: 'The provider ended the batches unanswered; try again later' };

/** `wait` and `cancel` both drop a batch that the provider has not created. */
export type PollMode = 'send' | 'wait' | 'cancel';

export interface BatchPorts {
  readonly readSecret: SecretReader;
  /** Needed only to submit batches. */
  readonly readAttachment?: AttachmentReader;
  /** Whether to return, though more could be done now. */
  shouldPause(): boolean;
  /** Told what each batch adds, once that is stored. */
  onStored(prepared: PreparedRun, counts: Counts): void;
  /** Told before each wait for the provider. */
  onWait(record: BatchRecord): void;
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
    const batches = new OpenBatches(run, await run.readPrepared(), record, connection, service, protocol, ports);
    try {
      const result = await work(batches);
      await batches.save();
      return result;
    } finally {
      await connection.close();
    }
  }

  /** Set once the provider has put a batch off, so that no other is submitted before the next poll. */
  public mustWait = false;

  private constructor(
    private readonly run: RunFiles,
    private readonly prepared: PreparedRun,
    private readonly record: BatchRecord,
    private readonly connection: Connection,
    private readonly service: BatchService,
    private readonly protocol: Protocol,
    private readonly ports: BatchPorts,
  ) {}

  public nextPoll(startedAt: number, cancelAt: number): Wait {
    this.ports.onWait(this.record);
    return waitFor(this.service.url, startedAt, cancelAt);
  }

  /** The size of a call's line, without reading its files. */
  public bytesOf(id: string, { call }: WorkTask): number {
    const { attachments: _, ...request }: StoredRequest = call.request;
    return Buffer.byteLength(this.lineOf(id, request)) + attachedBytes(call.request);
  }

  /** Records a new batch and then sends it. */
  public async submit({ model, lines, worst, next }: Selection): Promise<void> {
    const { record } = this;
    const name = `cdk-chat-completions-${randomBytes(12).toString('hex')}`;
    const batch: OpenBatch = { name, model, startedAt: Date.now(), lane: record.lanes++, rows: lines.length, worst };
    await this.run.store.write(JOB_KEYS.batch(name, 'rows'), Buffer.concat(lines));
    record.open.push(batch);
    record.next = next;
    await this.save();
    if (await transientFailure(this.send(batch))) this.mustWait = true;
  }

  /** Takes every open batch as far as it can go now. Throws if the provider refuses us, or has been away too long. */
  public async pollAll(mode: PollMode): Promise<void> {
    const { record } = this;
    let failure: Failure | undefined;
    for (const batch of [...record.open]) {
      failure = (await transientFailure(this.advance(batch, mode))) ?? failure;
      if (this.ports.shouldPause()) break;
    }
    record.failedPolls = failure ? record.failedPolls + 1 : 0;
    record.lastPollFailure = failure;
    if (!failure) return;
    this.mustWait = true;
    if (record.failedPolls < MAX_FAILED_POLLS) return;
    await this.save();
    throw new NoAnswerError(failure);
  }

  private async advance(batch: OpenBatch, mode: PollMode): Promise<void> {
    if (batch.stored) return this.remove(batch, batch.stored);
    // An earlier try may have reached the provider, though its reply never reached us.
    if (!batch.id && batch.file) {
      this.noteCreated(batch, await this.service.find(batch));
      await this.save();
    }
    if (!batch.id) return this.sendOrDrop(batch, mode);
    const status = await this.service.status(batch);
    if (status.state === 'cancelling') return;
    if (status.state !== 'working') return this.close(batch, status, mode === 'cancel');
    if (mode !== 'cancel') return;
    // A batch that is about to end refuses to be cancelled, and the next poll finds it ended.
    await this.service.cancel(batch).catch((error) => {
      if (!(error instanceof NoAnswerError)) throw error;
      if (error.failure.code !== 'bad_request' && error.failure.status !== CONFLICT) throw error;
    });
  }

  /** For a batch that is known not to exist at the provider. */
  private async sendOrDrop(batch: OpenBatch, mode: PollMode): Promise<void> {
    const { record } = this;
    const isLastPoll = record.failedPolls >= MAX_FAILED_POLLS - 1;
    if (mode === 'send' && !isLastPoll) {
      batch.file ??= await this.service.findUpload(batch);
      return this.send(batch);
    }
    if (isLastPoll) record.haltedBy ??= record.lastPollFailure;
    // The file is wanted only to delete it, and that must not hold up the rows.
    batch.file ??= await this.service.findUpload(batch).catch((error) => {
      if (error instanceof NoAnswerError) return undefined;
      throw error;
    });
    await this.close(batch, { state: 'cut_short', outputs: [] }, true);
  }

  private async send(batch: OpenBatch): Promise<void> {
    await this.workerOf(batch).saveBatch(batch.worst);
    try {
      if (!batch.file) {
        const lines = await this.linesOf(batch);
        if (lines.length === 0) return await this.close(batch, { state: 'cut_short', outputs: [] });
        batch.file = await this.service.upload(batch, lines);
      }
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

  private lineOf(id: string, request: ChatRequest): string {
    return `${JSON.stringify(this.service.line(id, this.protocol.encodeBody(request)))}\n`;
  }

  /** Leaves out, and notes in the batch, each row whose attached file has changed. */
  private async linesOf(batch: OpenBatch): Promise<Buffer> {
    const taskFor = rowTaskMaker(this.prepared);
    const calls = await readBatchCalls(this.run.store, batch.name);
    const changed: string[] = [];
    const lineOf = async ([id, rows]: [string, OpenRow[]]): Promise<Buffer> => {
      const request = await withFiles(workTaskOf(rows.map(taskFor)).call.request, this.ports.readAttachment);
      if (!request) changed.push(id);
      return Buffer.from(request ? this.lineOf(id, request) : '');
    };
    const lines = await pMap(calls, lineOf, { concurrency: STORE_CONCURRENCY });
    batch.changed = changed.length > 0 ? changed : undefined;
    return Buffer.concat(lines);
  }

  private async close(batch: OpenBatch, status: BatchStatus, wasCancelled = false): Promise<void> {
    const { state, outputs, failure } = status;
    const { record, prepared } = this;
    const worker = this.workerOf(batch);
    const results = new Outputs(this.service, batch, status);
    const stored = await storeResults(prepared, worker, {
      name: `${batch.startedAt}-${batch.name.slice(-8)}`,
      calls: await readBatchCalls(this.run.store, batch.name),
      changed: batch.changed,
      state,
      results,
      isLastTry: record.emptyBatches > 0,
      outcomeOf: ({ request }, reply) => this.outcomeOf(request, reply),
    });
    const { answered, failed } = worker.tally;
    record.spent = plus(record.spent, worker.budget.spent);
    record.summary.answered += answered;
    if (record.summary.savedUsd !== undefined) record.summary.savedUsd += stored.savedUsd;
    record.hasOpenRows ||= answered + failed < batch.rows || prepared.savings !== undefined;
    record.hasFallbackRows ||= stored.hasFallbackRows;
    if (stored.isOverrun) record.haltedBy = OVERRUN;
    if (stored.endedCalls > 0) this.noteSuccess();
    else if (!wasCancelled) this.noteEmptyBatch(batch, failure ?? stored.failure ?? EXPIRED);
    batch.stored = outputs;
    batch.keepsOutputs = results.loss !== undefined;
    await this.save();
    this.ports.onStored(prepared, worker.tally);
    await this.remove(batch, outputs);
  }

  /** After a full queue, lets batches grow again once the provider answers one: first in size, then in number. */
  private noteSuccess(): void {
    const { record } = this;
    const mostRows = record.spec.maxRows ?? batchTermsOf(record.endpoint).maxRows;
    record.emptyBatches = 0;
    if (record.maxRows < mostRows) record.maxRows = Math.min(mostRows, record.maxRows * 2);
    else if (record.maxOpen) record.maxOpen++;
  }

  /** A batch has ended with no result at all. */
  private noteEmptyBatch(batch: OpenBatch, failure: Failure): void {
    const { record } = this;
    const others = record.open.filter((other) => other !== batch && !other.stored).length;
    const { isQueueFull } = failure;
    this.mustWait = true;
    if (!isTransient(failure)) record.haltedBy ??= failure;
    if (isQueueFull) record.maxOpen = Math.max(1, others);
    if (others > 0) return;
    if (isQueueFull) record.maxRows = Math.max(batchTermsOf(record.endpoint).minRows, Math.ceil(batch.rows / 2));
    if (++record.emptyBatches >= (isQueueFull ? MAX_EMPTY_BATCHES.queueFull : MAX_EMPTY_BATCHES.other))
      record.haltedBy ??= failure;
  }

  private async remove(batch: OpenBatch, outputs: string[]): Promise<void> {
    const { record } = this;
    await this.service.removeFiles(batch, outputs).catch((error) => {
      if (!(error instanceof NoAnswerError) || (batch.id && isTransient(error.failure))) throw error;
      record.summary.undeleted = [...(record.summary.undeleted ?? []), batch.name].slice(-10);
    });
    await this.run.store.remove(JOB_KEYS.batch(batch.name));
    record.open = record.open.filter((other) => other !== batch);
    await this.save();
  }

  private outcomeOf(request: ChatRequest, { status, body }: NonNullable<BatchResult['reply']>): Outcome {
    const reply = { status, headers: {}, body: JSON.stringify(body) };
    if (status === 200) return outcomeOfReply(request, reply, this.protocol, this.connection, this.prepared.spec);
    return { headers: {}, failure: this.connection.redact(failureOfReply(reply, this.service.url.host)) };
  }

  private workerOf({ lane }: OpenBatch): WorkerState {
    return new WorkerState(this.run, this.prepared, this.record.round, lane);
  }

  private save(): Promise<void> {
    return writeRecord(this.run.store, JOB_KEYS.batchRecord, this.record);
  }
}

/** Whether sending the same batch again is no use, and none can have been made. After a create, only a 4xx shows that. */
function isRefusal(failure: Failure, { file }: OpenBatch): boolean {
  const { status = 0, isQueueFull = false } = failure;
  const madeNothing = !file || (status >= 400 && status < 500);
  return madeNothing && (isQueueFull || !isTransient(failure));
}

/** The failure that ended the step, if it may pass by the next poll. Any other is thrown. */
async function transientFailure(step: Promise<void>): Promise<Failure | undefined> {
  try {
    await step;
    return undefined;
  } catch (error) {
    if (error instanceof NoAnswerError && isTransient(error.failure)) return error.failure;
    throw error;
  }
}
