import type { JobSpec } from '../../core/contracts/job';
import { newRunId, timeOfRun } from '../../core/contracts/run-id';
import type { StartInput } from '../../core/contracts/start-input';
import type { Cursor, Execution } from '../../core/contracts/steps';
import { toScheduledTime } from '../../core/contracts/variables';
import { isObject, parseJson } from '../../core/json';
import { type JobRun, type RunRequest, runSuffixOf } from '../../core/storage/job-files';
import { writeRecord } from '../../core/storage/store';
import { job, store } from './job';
import { takeLock } from './lock';
import { checkResumable, resumed } from './resume';
import { noteAge } from './retention';
import { admit } from './triggers';

interface AbortEvent {
  readonly detail: { readonly executionArn: string; readonly input?: string };
}

/** Decides whether the execution runs, waits for the job's lock, and records what the run is asked to do. */
export async function begin(execution: Execution, raw: unknown): Promise<Cursor> {
  if (isObject(raw) && raw.source === 'aws.states') return wrapUp(execution, raw as unknown as AbortEvent);
  const deployed = await job.readDeployed();
  const admission = await admit(deployed, execution, raw);
  if (admission === 'later') return waiting(execution);
  if ('skip' in admission) return skipped(admission.skip);

  const { input } = admission;
  const run = input.resume ? job.run(input.resume) : newRunOf(execution);
  const turn = await takeLock({ execution: execution.arn, run: run.id });
  if (turn === undefined) return waiting(execution);

  let request = input.resume ? await run.readRequest() : firstRequest(deployed.spec, input, execution);
  if (request.execution !== execution.arn) {
    await checkResumable(run, deployed.spec);
    request = await resumed(run, request, deployed.spec, execution.arn);
  }
  await saveRequest(run, request);
  return { next: 'plan', waitSeconds: 0, run: run.id, turn, attempt: request.attempt };
}

export function newRunOf({ arn, startTime }: Execution): JobRun {
  return job.run(newRunId(new Date(startTime), runSuffixOf(arn)));
}

export function firstRequest(spec: JobSpec, input: StartInput, { arn, startTime }: Execution): RunRequest {
  const scheduledTime = toScheduledTime(new Date(input.scheduledTime ?? startTime));
  return { version: 1, job: spec, input, scheduledTime, execution: arn, attempt: 1 };
}

export async function saveRequest(run: JobRun, request: RunRequest): Promise<void> {
  await noteAge(run, timeOfRun(run.id));
  await writeRecord(store, run.key('request.json'), request);
}

/** StopExecution skips the machine's Catch, so a second execution stops the first's lanes and writes its results. */
async function wrapUp(execution: Execution, { detail }: AbortEvent): Promise<Cursor> {
  const resumedId = (parseJson(detail.input ?? '{}') as StartInput | undefined)?.resume;
  const run = await job.runOfExecution(detail.executionArn, resumedId);
  const attempt = run && (await unfinishedAttempt(run));
  if (!run || !attempt) return skipped('The stopped execution left nothing to finish');
  await run.requestStop(attempt);
  const turn = await takeLock({ execution: execution.arn, run: run.id });
  return turn === undefined ? waiting(execution) : { next: 'collect', waitSeconds: 0, run: run.id, turn, attempt };
}

async function unfinishedAttempt(run: JobRun): Promise<number | undefined> {
  const [{ attempt }, summary] = await Promise.all([run.readRequest(), run.findSummary()]);
  return summary?.attempt === attempt ? undefined : attempt;
}

/** The longer it has waited, the less often it looks, so that its history never fills. */
function waiting({ startTime }: Execution): Cursor {
  const waitedSeconds = (Date.now() - Date.parse(startTime)) / 1000;
  return { next: 'begin', waitSeconds: Math.ceil(Math.min(3600, 1 + waitedSeconds / 20) * (0.5 + Math.random())) };
}

function skipped(reason: string): Cursor {
  return { next: 'succeed', waitSeconds: 0, output: { status: 'skipped', cause: reason } };
}
