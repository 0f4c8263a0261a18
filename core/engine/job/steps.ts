import {
  type Cursor,
  type Execution,
  type LaneCursor,
  type Step,
  type StepEvent,
  stateMachineOf,
} from '../../contracts/steps';
import { summaryOf, UserError } from '../../errors';
import { BudgetReservedError } from '../../storage/group-account';
import { JobFiles, JobRun } from '../../storage/job-files';
import { begin } from './begin';
import { finishExecution } from './finish';
import { doHousekeeping } from './housekeeping';
import { advanceJobRun, isStopped } from './job-run';
import type { JobPorts } from './ports';
import { areLanesBusy } from './reservations';
import { recordError } from './step-errors';
import { restoreSpecOf } from './store-spec';

/** A long wait is taken in pieces, so that a stop is noticed. */
const MAX_WAIT_SECONDS = 300;
/** Keeps a lane's execution within its 25,000 history events; the run then opens another round. */
const MAX_LANE_STEPS = 1500;
const LANES_BUSY_SECONDS = 2;

/** Takes the step that a job's state machine asks for, and returns the machine's next state. */
export async function takeJobStep(event: StepEvent, ports: JobPorts): Promise<Cursor | LaneCursor | undefined> {
  if (event.step === 'housekeeping') return void (await doHousekeeping(ports));
  if (event.step === 'work') return workOnLane(event.cursor, ports);
  const { step, cursor, execution, input } = event;
  if (step === 'finish') return finishExecution(cursor, execution, ports);
  try {
    if (step === 'begin') {
      await restoreSpecOf(stateMachineOf(execution.arn), ports.store);
      return await begin(execution, input, ports);
    }
    return await prepareOrCollect(step === 'plan' ? 'prepare' : step, cursor, execution, ports);
  } catch (error) {
    if (error instanceof BudgetReservedError) {
      ports.log({ step, run: cursor.run, waiting: error.message });
      const ageSeconds = (Date.now() - Date.parse(execution.startTime)) / 1000;
      return { ...cursor, next: 'plan', waitSeconds: Math.ceil(Math.min(MAX_WAIT_SECONDS, ageSeconds / 20)) || 1 };
    }
    // Anything else may pass, so it is thrown for the state machine to retry.
    if (!(error instanceof UserError)) throw error;
    ports.log({ step, run: cursor.run, error: summaryOf(error) });
    return { ...cursor, next: 'finish', waitSeconds: 0, error: await recordError(cursor, error, ports) };
  }
}

async function prepareOrCollect(
  step: 'prepare' | 'collect',
  cursor: Cursor,
  execution: Execution,
  ports: JobPorts,
): Promise<Cursor> {
  const { run: id = '', turn = 0 } = cursor;
  const job = new JobFiles(ports.store);
  if (await job.lock.isTakenOver(turn))
    throw new UserError('Another run has taken over the job; resume this one instead of redriving it');
  const files = job.run(id);
  const request = await files.readRequest();
  // When one lane has crashed for good, the others are still at work.
  if (cursor.error) await files.requestStop(request.attempt);

  const state = { step, startedAt: Date.parse(execution.startTime) };
  const next = (await areLanesBusy(ports.store))
    ? { step, waitMs: LANES_BUSY_SECONDS * 1000, lanes: 0 }
    : await advanceJobRun(files, request, turn, state, ports);
  const lane = (number: number): LaneCursor => ({ run: id, turn, lane: number, again: true, waitSeconds: 0, calls: 0 });
  return {
    ...cursor,
    next: next.step === 'prepare' ? 'plan' : (next.step as Step),
    waitSeconds: Math.ceil((next.waitMs ?? 0) / 1000),
    lanes: next.step === 'work' ? Array.from({ length: next.lanes ?? 1 }, (_, number) => lane(number)) : undefined,
  };
}

async function workOnLane(cursor: LaneCursor, ports: JobPorts): Promise<LaneCursor> {
  const { run, turn, lane, calls, notBefore = 0 } = cursor;
  const files = new JobRun(ports.store, run);
  const request = await files.readRequest();
  const after = (again: boolean, time: number): LaneCursor => ({
    ...cursor,
    again: again && calls < MAX_LANE_STEPS,
    calls: calls + 1,
    notBefore: time,
    waitSeconds: Math.max(0, Math.min(MAX_WAIT_SECONDS, Math.ceil((time - Date.now()) / 1000))),
  });
  if (Date.now() < notBefore) return after(!(await isStopped(files, request, turn)), notBefore);
  const { step, waitMs = 0 } = await advanceJobRun(files, request, turn, { step: 'work', lane }, ports);
  return after(step === 'work', Date.now() + waitMs);
}
