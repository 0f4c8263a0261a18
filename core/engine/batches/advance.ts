import { UserError } from '../../errors';
import { type BatchApiSpec, batchTermsOf } from '../../providers/endpoints/batch-api';
import { mapBudget, NOTHING, plus } from '../../providers/prices/spend';
import { type Failure, NoAnswerError } from '../../providers/replies/failures';
import { type BatchRecord, batchRecordOf } from '../../storage/records/batches';
import { isPriced, type Plan } from '../../storage/records/prepared';
import { type Allowance, type Ending, openRound } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { OVERRUN } from '../work/lane';
import { gather, MAX_BYTES, modelsOf, startOfModel } from './gather';
import { type BatchPorts, OpenBatches } from './open-batches';
import { cancelTimeOf, type Wait } from './timing';

const GO_LIVE: Ending = { kind: 'paused', waitSeconds: 0 };
const TOO_SLOW: Failure = { code: 'timed_out', summary: 'The batches were cancelled after a week; resume the run' };

export interface BatchTurn extends BatchPorts {
  readonly attempt: number;
  /** When the attempt began, in epoch milliseconds. */
  readonly startedAt: number;
  readonly allowances: Allowance[];
  readonly isStopped: boolean;
}

/**
 * Does what can be done now to get a run's rows answered by the Batch API. No earlier run's batch may be open.
 * After the ending `paused`, none of its own is either, and the remaining rows are for live calls.
 */
export async function advanceBatches(
  run: RunFiles,
  plan: Plan,
  spec: BatchApiSpec,
  turn: BatchTurn,
): Promise<Wait | Ending> {
  const earlier = await batchRecordOf(run);
  const record = earlier?.round.attempt === turn.attempt ? earlier : await newRecord(run, plan, spec, turn, earlier);
  if (record.ending) return record.ending;
  const cancelAt = cancelTimeOf(spec, turn.startedAt);
  const isLate = Date.now() >= cancelAt;

  return OpenBatches.use(run.store, record, plan.spec.endpoint, turn, async (batches) => {
    try {
      await batches.tend(turn.isStopped || isLate ? 'cancel' : 'send');
      const ending = turn.isStopped || isLate ? undefined : await submitWhatFits(run, plan, record, batches, turn);
      if (record.open.length === 0) record.ending = ending ?? earlyEnding(plan, record, turn.isStopped, isLate);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      record.ending = { kind: 'failure', failure: lostContact(error, record) };
    }
    if (record.ending) return record.ending;
    return turn.shouldPause() ? { waitMs: 0 } : batches.nextPoll(turn.startedAt, cancelAt);
  });
}

/** Returns how the round ends, once no batch is open and no more can be made. */
async function submitWhatFits(
  run: RunFiles,
  plan: Plan,
  record: BatchRecord,
  batches: OpenBatches,
  { shouldPause }: BatchPorts,
): Promise<Ending | undefined> {
  const { minRows } = batchTermsOf(record.endpoint);
  const hasRoom = (): boolean => record.open.length < (record.maxOpen ?? Number.POSITIVE_INFINITY);
  while (!record.halt && !batches.wasPutOff && hasRoom() && !shouldPause()) {
    const committed = record.open.reduce((sum, { stored, worst }) => (stored ? sum : plus(sum, worst)), record.spent);
    const gathered = await gather(run, plan, record.round, record.next, {
      minRows,
      maxRows: record.maxRows,
      money: mapBudget(record.round.share, (limit, unit) => limit - committed[unit]),
      bytesOf: (call) => Buffer.byteLength(batches.lineOf(call)),
    });
    if (!gathered) {
      // A new pass would take the rows of an open batch for leftovers.
      if (record.open.length > 0) return undefined;
      if (!record.hasLeftovers) return record.tooFew ? goLive(record, record.tooFew) : { kind: 'done' };
      Object.assign(record, { next: startOfModel(0), hasLeftovers: false, tooFew: undefined });
    } else if (gathered.lines.length >= minRows) {
      await batches.submit(gathered);
    } else if (gathered.isShortOfMoney) {
      if (record.open.length > 0) return undefined;
      if (gathered.lines.length === 0) return { kind: 'over_budget' };
      return goLive(record, `the rest of the budget covers fewer than the ${minRows} rows that a batch needs`);
    } else {
      if (gathered.isTooLarge)
        record.tooFew = `a batch needs ${minRows} rows, and only ${gathered.lines.length} fit in its ${MAX_BYTES / 1e6} MB`;
      else if (gathered.lines.length > 0)
        record.tooFew = `a batch needs ${minRows} rows, and had ${gathered.lines.length}`;
      record.next = startOfModel(record.next.model + 1);
    }
  }
  return undefined;
}

/** How the round ends before all of its rows have had a batch, if it does. */
function earlyEnding(plan: Plan, record: BatchRecord, isStopped: boolean, isLate: boolean): Ending | undefined {
  if (isStopped) return { kind: 'stopped' };
  const failure = record.halt ?? (isLate ? TOO_SLOW : undefined);
  if (!failure) return undefined;
  // Only a deadline says that finishing matters more than the price.
  if (!record.spec.deadlineSeconds || failure.summary === OVERRUN.summary) return { kind: 'failure', failure };
  if (record.halt) return goLive(record, record.halt.summary);
  const isComplete = record.next.model === modelsOf(plan).length && !record.hasLeftovers && !record.tooFew;
  return isComplete ? { kind: 'done' } : goLive(record, 'the deadline was near');
}

function goLive(record: BatchRecord, reason: string): Ending {
  record.summary.fallback = reason;
  return GO_LIVE;
}

function lostContact(error: UserError, { open }: BatchRecord): Failure {
  const failure: Failure =
    error instanceof NoAnswerError ? error.failure : { code: 'unauthorized', summary: error.message };
  return open.length > 0
    ? { ...failure, summary: `${failure.summary}. The next run takes up the open batches` }
    : failure;
}

async function newRecord(
  run: RunFiles,
  plan: Plan,
  spec: BatchApiSpec,
  { attempt, allowances }: BatchTurn,
  earlier: BatchRecord | undefined,
): Promise<BatchRecord> {
  const { endpoint } = plan.spec;
  const nothingYet = { batches: 0, answered: 0, savedUsd: isPriced(plan) ? 0 : undefined };
  return {
    version: 1,
    run: run.id,
    fingerprint: plan.fingerprint,
    round: await openRound(run, plan, { attempt, lanes: 1 }, allowances),
    endpoint,
    spec,
    summary: { ...(earlier?.summary ?? nothingYet), fallback: undefined },
    open: [],
    lanes: 0,
    spent: NOTHING,
    next: startOfModel(0),
    hasLeftovers: false,
    maxRows: spec.maxRows ?? batchTermsOf(endpoint).maxRows,
    setbacks: 0,
    misses: 0,
  };
}
