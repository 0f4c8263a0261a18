import type { RunSpec } from '../../contracts/run';
import type { Ending, Round } from '../../storage/records/round';
import type { RunFiles } from '../../storage/run-files';
import { type LaneOptions, workLane } from '../work/lane';
import { underLimitsOf } from './resume';
import { asLane, attachmentReaderOf, type NextStep, type Run, type RunPorts, type TimeLimit } from './run';

/** Works on one lane until its rows are done, it must pause, or something ends it. */
export async function work(run: Run, files: RunFiles, ports: RunPorts): Promise<NextStep> {
  const { lane = 0 } = run;
  const round = (await files.findRound()) as Round;
  // A round spends one month's budget, so the next month needs another.
  const roundEnd = run.monthlyBudget ? endOfMonth(round.openedAt) : Number.POSITIVE_INFINITY;

  const ending = await asLane(ports, lane, async (isLost): Promise<Ending> => {
    if (await ports.isStopped()) return { kind: 'stopped' };
    const prepared = underLimitsOf(run, await files.readPrepared());
    const { pauseAt, abandon = ports.abandon } = timesFor(prepared.spec, ports.timeLimit);
    const options: LaneOptions = {
      maxInFlight: ports.maxInFlight,
      pauseAt: Math.min(roundEnd, pauseAt),
      isWaitingBilled: ports.timeLimit !== undefined,
      shouldStop: async () => (await ports.isStopped()) || (await isLost?.()) === true,
      onStoreError: (error) => ports.onEvent?.({ kind: 'storeFailing', error }),
      onCheckpoint: (tally, added) => ports.onEvent?.({ kind: 'progress', prepared, tally, added }),
    };
    const readAttachment = attachmentReaderOf(ports, prepared.spec);
    return workLane(files, prepared, round, lane, options, { ...ports, abandon, readAttachment });
  });
  ports.onEvent?.({ kind: 'laneEnded', ending });
  if (ending.kind !== 'paused' || Date.now() >= roundEnd) return { step: 'prepare' };
  return { step: 'work', waitMs: ending.waitSeconds * 1000 };
}

/** Sending ends early enough for the slowest call to finish, as an abandoned one is paid for twice. */
function timesFor(
  { timeoutSeconds }: RunSpec,
  limit: TimeLimit | undefined,
): { pauseAt: number; abandon?: AbortSignal } {
  if (!limit) return { pauseAt: Number.POSITIVE_INFINITY };
  const remaining = Math.max(0, limit.deadline - Date.now());
  const pauseAt = limit.deadline - Math.min(timeoutSeconds * 1000, remaining * 0.75);
  return { pauseAt, abandon: AbortSignal.timeout(Math.floor(remaining)) };
}

function endOfMonth(time: number): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
}
