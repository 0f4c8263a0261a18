// Brings version 1 of a record to its present form. Version 2 renamed and added fields, and changed no meaning.

import type { BatchRecord } from './batches';
import type { RunRequest } from './job';
import type { PreparedRun } from './prepared';
import type { Ending, LaneRecord } from './round';

// biome-ignore lint/suspicious/noExplicitAny: an old record is JSON that no present type describes.
type Version1 = Record<string, any>;

export function upgradePrepared({ problems, stage, ...rest }: Version1): PreparedRun {
  return { ...rest, version: 2, errors: problems, stage: stage === 'cutting' ? 'splitting' : stage } as PreparedRun;
}

/** Its counts of tries and its pacer's memory are dropped, as the lane learns both again. */
export function upgradeLane({ attempt, spent, ceiling, chunk, tally, ending }: Version1): LaneRecord {
  return {
    version: 2,
    attempt,
    spent,
    ceiling,
    chunk,
    tally: { ...tally, byFallback: 0 },
    ending: upgradeEnding(ending),
  };
}

export function upgradeBatchRecord(record: Version1): BatchRecord {
  const { setbacks, misses, lastMiss, halt, hasLeftovers, ending, ...rest } = record;
  const counts = { emptyBatches: setbacks, failedPolls: misses, lastPollFailure: lastMiss };
  return {
    ...rest,
    ...counts,
    version: 2,
    haltedBy: halt,
    hasOpenRows: hasLeftovers,
    ending: upgradeEnding(ending),
  } as BatchRecord;
}

export function upgradeRunRequest({ input: { occasion, ...input }, ...rest }: Version1): RunRequest {
  return { ...rest, version: 2, input: { ...input, pipelineExecutionId: occasion } } as RunRequest;
}

function upgradeEnding(ending: Version1 | undefined): Ending | undefined {
  return ending?.kind === 'fault' ? { kind: 'failure', failure: ending.fault } : (ending as Ending | undefined);
}
