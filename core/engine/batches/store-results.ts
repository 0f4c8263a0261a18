import type { BatchResult, BatchStatus } from '../../providers/batch-apis/service';
import type { Outcome } from '../../providers/client';
import type { Failure } from '../../providers/replies/failures';
import { padded } from '../../storage/layout';
import type { OpenRow } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import { chargeFor } from '../executor/charges';
import { FILE_CHANGED } from '../executor/with-files';
import type { Call } from '../tasks/task';
import { quoterOf, rowTaskMaker } from '../work/open-rows';
import { type WorkTask, workTaskOf } from '../work/pack-task';
import type { WorkerState } from '../work/worker-state';
import type { Outputs } from './outputs';

const MAX_UNSAVED_BYTES = 32 * 2 ** 20;
const MISSING: Failure = {
  code: 'missing',
  summary: "The row is missing from its batch's results; send it again by resuming the run",
};

export interface EndedBatch {
  /** Names its parts, so that storing its results again replaces them. */
  readonly name: string;
  /** The rows of each call, by its id. */
  readonly calls: Map<string, OpenRow[]>;
  /** The ids of those that were not sent, as an attached file had changed. */
  readonly changed?: string[];
  readonly state: BatchStatus['state'];
  readonly results: Outputs;
  /** Whether a transient failure now ends its call. */
  readonly isLastTry: boolean;
  outcomeOf(call: Call, reply: NonNullable<BatchResult['reply']>): Outcome;
}

export interface StoredResults {
  /** How many of its calls have ended, and need no retry. */
  endedCalls: number;
  savedUsd: number;
  isOverrun: boolean;
  /** Whether a row has gone on to a fallback, which is called live. */
  hasFallbackRows?: boolean;
  /** The last failure of a call that will be tried again. */
  failure?: Failure;
}

/** Gives an ended batch's results to their tasks, and stores them as live calls' are. Unfinished rows stay open. */
export async function storeResults(
  prepared: PreparedRun,
  worker: WorkerState,
  batch: EndedBatch,
): Promise<StoredResults> {
  const rowTaskFor = rowTaskMaker(prepared);
  const taskFor = (rows: OpenRow[]): WorkTask => workTaskOf(rows.map(rowTaskFor));
  const [quoter, liveQuoter] = [quoterOf(prepared, 'batchPrices'), quoterOf(prepared, 'prices')];
  const unseen = new Map(batch.calls);
  const stored: StoredResults = { endedCalls: 0, savedUsd: 0, isOverrun: false };
  let parts = 0;
  const flush = (): Promise<void> => worker.journal.flush(`${batch.name}-${padded(parts++)}`);

  const settle = (task: WorkTask, outcome: Outcome): void => {
    const { call } = task;
    const quote = quoter.quote(call);
    const charge = chargeFor(call, quote, outcome);
    stored.savedUsd += (chargeFor(call, liveQuoter.quote(call), outcome).bill?.usd ?? 0) - (charge.bill?.usd ?? 0);
    if (!worker.budget.settle(quote.worst, charge.counted)) stored.isOverrun = true;
    const next = task.accept(outcome, { hasAnswers: false, isLastTry: batch.isLastTry });
    if (next === 'call' || next === 'done') stored.endedCalls++;
    else stored.failure = outcome.failure;
    stored.hasFallbackRows ||= next === 'call' && task.call.fallback !== undefined;
    worker.record(task, { call, outcome, charge, next });
  };

  for (const id of batch.changed ?? []) {
    settle(taskFor(unseen.get(id) as OpenRow[]), { headers: {}, failure: FILE_CHANGED });
    unseen.delete(id);
  }
  for await (const { id = '', reply } of batch.results) {
    const rows = unseen.get(id);
    unseen.delete(id);
    if (!rows || !reply) continue;
    const task = taskFor(rows);
    settle(task, batch.outcomeOf(task.call, reply));
    if (worker.journal.bytes > MAX_UNSAVED_BYTES) await flush();
  }
  const failure = batch.results.loss ?? (batch.state === 'completed' ? MISSING : undefined);
  if (failure) for (const rows of unseen.values()) settle(taskFor(rows), { headers: {}, failure });
  await flush();
  await worker.saveBatch();
  return stored;
}
