import { setTimeout } from 'node:timers/promises';
import { newRunId, timeOfRun } from '../../contracts/run-id';
import { UserError } from '../../errors';
import { JOB_KEYS } from '../../storage/layout';
import { withLease } from '../../storage/lease';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Summary } from '../../storage/records/summary';
import { RunFiles } from '../../storage/run-files';
import { advance } from '../run/advance';
import type { Run, RunPorts, RunSettings } from '../run/run';
import { tidy } from './tidy';

const MAX_IN_FLIGHT = 4000;

export interface LocalPorts extends Omit<RunPorts, 'maxInFlight' | 'isStopped' | 'timeLimit' | 'asLane'> {
  /** Told if another run has the store, which this one then waits for. */
  onWait?(): void;
  /** The last chance to read the run's rows, before they are removed. */
  onFinished?(files: RunFiles, prepared: PreparedRun, summary: Summary): Promise<void>;
}

/** Takes every step of a run in this process. A second run on the same store waits, and then reuses the first's answers. */
export function runLocally(settings: RunSettings, ports: LocalPorts): Promise<Summary> {
  const { store, stop, onWait } = ports;
  return withLease(store, JOB_KEYS.lock, { onWait, signal: stop }, async (isLost) => {
    try {
      return await takeSteps(settings, ports, isLost);
    } finally {
      if (!(await isLost())) await tidy(store);
    }
  });
}

async function takeSteps(settings: RunSettings, local: LocalPorts, isLost: () => Promise<boolean>): Promise<Summary> {
  const { store, stop, abandon } = local;
  const ports = { ...local, maxInFlight: MAX_IN_FLIGHT, isStopped: async () => stop?.aborted === true || isLost() };
  // Newer answers are told from older ones by their run's id, so it must sort last even if the clock has gone back.
  const [newest] = await RunFiles.ids(store);
  const id = newRunId(new Date(Math.max(Date.now(), newest ? timeOfRun(newest) + 1 : 0)));
  const first = { id, attempt: 1, startedAt: Date.now(), howToResume: 'resume' };
  let run: Run = { ...settings, ...first, step: 'prepare' };
  while (!run.summary) {
    // A stop ends a wait for batches, and abandoning ends the wait for their cancellation.
    if (run.waitMs) await sleep(run.waitMs, run.step === 'collect' ? abandon : stop);
    if (await isLost()) {
      const message = 'Another run took over this state while this one was suspended; it has the answers';
      throw new UserError(message, { code: 'busy' });
    }
    run = await advance(run, ports);
  }
  const files = new RunFiles(store, run.id);
  const prepared = await files.findPrepared();
  if (prepared?.stage !== 'ready')
    throw new UserError('Stopped while the dataset was being checked; nothing was sent', { code: 'aborted' });
  await local.onFinished?.(files, prepared, run.summary);
  return run.summary;
}

function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(milliseconds, undefined, { signal }).catch(() => {});
}
