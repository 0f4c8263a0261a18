import { UserError } from '../../errors';
import { type BatchApiSpec, batchTermsOf } from '../../providers/endpoints/batch-api';
import { budgetLeft, NOTHING, plus } from '../../providers/prices/spend';
import { type Failure, NoAnswerError } from '../../providers/replies/failures';
import { batchRecordOf } from '../../storage/batch-files';
import type { BatchRecord } from '../../storage/records/batches';
import { isPriced, type PreparedRun } from '../../storage/records/prepared';
import type { Ending } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { type Allowance, openRound } from '../work/rounds';
import { type BatchPorts, OpenBatches } from './open-batches';
import { batchedModels, MAX_BYTES, selectRows, startOfModel } from './select-rows';
import { cancelTimeOf, type Wait } from './timing';

const GO_LIVE: Ending = { kind: 'paused', waitSeconds: 0 };
const TOO_SLOW: Failure = { code: 'timed_out', summary: 'The batches were cancelled after a week; try again' };

export interface BatchStepOptions extends BatchPorts {
  readonly attempt: number;
  /** When the attempt began, in epoch milliseconds. */
  readonly startedAt: number;
  readonly allowances: Allowance[];
}

/**
 * Does what can be done now to get a run's rows answered by the Batch API. No earlier run's batch may be open.
 * After the ending `paused`, none of its own is either, and the remaining rows are for live calls.
 */
export async function advanceBatches(
  run: RunFiles,
  prepared: PreparedRun,
  spec: BatchApiSpec,
  options: BatchStepOptions,
): Promise<Wait | Ending> {
  const earlier = await batchRecordOf(run);
  const isCurrent =
    earlier?.round.attempt === options.attempt &&
    earlier.round.phase === prepared.savings?.phase &&
    !needsMoreMoney(earlier);
  const record = isCurrent ? earlier : await newRecord(run, prepared, spec, options, earlier);
  if (record.ending) return record.ending;
  const cancelAt = cancelTimeOf(spec, options.startedAt);
  const isLate = Date.now() >= cancelAt;

  return OpenBatches.use(run.store, record, prepared.spec.endpoint, options, async (batches) => {
    try {
      await batches.pollAll(isLate ? 'cancel' : 'send');
      const ending = isLate ? undefined : await submitWhatFits(run, prepared, record, batches, options);
      if (record.open.length === 0) record.ending = ending ?? earlyEnding(prepared, record, isLate);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      record.ending = { kind: 'failure', failure: lostContact(error, record) };
    }
    if (record.ending) return needsMoreMoney(record) ? { waitMs: 0 } : record.ending;
    return options.shouldPause() ? { waitMs: 0 } : batches.nextPoll(options.startedAt, cancelAt);
  });
}

/** Whether it has spent its part of a group's budget, and another round may get more. */
function needsMoreMoney({ ending, round }: BatchRecord): boolean {
  return ending?.kind === 'over_budget' && round.isPartial === true;
}

/** Returns how the round ends, once no batch is open and no more can be made. */
async function submitWhatFits(
  run: RunFiles,
  prepared: PreparedRun,
  record: BatchRecord,
  batches: OpenBatches,
  { shouldPause }: BatchPorts,
): Promise<Ending | undefined> {
  const { minRows } = batchTermsOf(record.endpoint);
  const hasRoom = (): boolean => record.open.length < (record.maxOpen ?? Number.POSITIVE_INFINITY);
  while (!record.haltedBy && !batches.mustWait && hasRoom() && !shouldPause()) {
    const committed = record.open.reduce((sum, { stored, worst }) => (stored ? sum : plus(sum, worst)), record.spent);
    const selection = await selectRows(run, prepared, record.round, record.next, {
      minRows,
      maxRows: record.maxRows,
      money: budgetLeft(record.round.share, committed),
      bytesOf: (id, task) => batches.bytesOf(id, task),
    });
    if (!selection) {
      // A new pass would send the rows of an open batch a second time.
      if (record.open.length > 0) return undefined;
      if (!record.hasOpenRows) return afterLastBatch(record);
      Object.assign(record, { next: startOfModel(0), hasOpenRows: false, tooFew: undefined });
    } else if (selection.lines.length >= minRows) {
      await batches.submit(selection);
    } else if (selection.needs) {
      if (record.open.length > 0) return undefined;
      if (selection.lines.length === 0 || record.round.isPartial)
        return { kind: 'over_budget', needs: selection.needs };
      return goLive(record, `the rest of the budget covers fewer than the ${minRows} rows that a batch needs`);
    } else {
      if (selection.isTooLarge)
        record.tooFew = `a batch needs ${minRows} rows, and only ${selection.lines.length} fit in its ${MAX_BYTES / 1e6} MB`;
      else if (selection.lines.length > 0)
        record.tooFew = `a batch needs ${minRows} rows, and had ${selection.lines.length}`;
      record.next = startOfModel(record.next.model + 1);
    }
  }
  return undefined;
}

/** How the round ends before all of its rows have had a batch, if it does. */
function earlyEnding(prepared: PreparedRun, record: BatchRecord, isLate: boolean): Ending | undefined {
  const failure = record.haltedBy ?? (isLate ? TOO_SLOW : undefined);
  if (!failure) return undefined;
  // Only a deadline, or a fallback for a model that is gone, says that finishing matters more than the price.
  const hasFallback = failure.code === 'not_found' && prepared.spec.fallbacks?.length;
  if (!(record.spec.deadlineSeconds || hasFallback) || failure.code === 'over_budget')
    return { kind: 'failure', failure };
  if (record.haltedBy) return goLive(record, record.haltedBy.summary);
  const isComplete = record.next.model === batchedModels(prepared).length && !record.hasOpenRows && !record.tooFew;
  return isComplete ? afterLastBatch(record) : goLive(record, 'the deadline was near');
}

function afterLastBatch(record: BatchRecord): Ending {
  const reason = record.tooFew ?? (record.hasFallbackRows ? 'fallbacks are called live' : undefined);
  return reason ? goLive(record, reason) : { kind: 'done' };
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
  prepared: PreparedRun,
  spec: BatchApiSpec,
  { attempt, allowances }: BatchStepOptions,
  earlier: BatchRecord | undefined,
): Promise<BatchRecord> {
  const { endpoint } = prepared.spec;
  const nothingYet = { batches: 0, answered: 0, savedUsd: isPriced(prepared) ? 0 : undefined };
  return {
    version: 2,
    run: run.id,
    fingerprint: prepared.fingerprint,
    round: await openRound(
      run,
      prepared,
      { attempt, lanes: 1, wasShort: earlier && needsMoreMoney(earlier) },
      allowances,
    ),
    endpoint,
    spec,
    summary: { ...(earlier?.summary ?? nothingYet), fallback: undefined },
    open: [],
    lanes: 0,
    spent: NOTHING,
    next: startOfModel(0),
    hasOpenRows: false,
    maxRows: spec.maxRows ?? batchTermsOf(endpoint).maxRows,
    emptyBatches: 0,
    failedPolls: 0,
  };
}
