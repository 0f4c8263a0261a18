import type { JobSpec } from '../../contracts/job';
import { newRunId, runSuffixOf } from '../../contracts/run-id';
import type { StartInput } from '../../contracts/start-input';
import { type Cursor, type Execution, stateMachineOf } from '../../contracts/steps';
import { toScheduledTime } from '../../contracts/variables';
import { isObject, parseJson } from '../../json';
import { tighter } from '../../providers/prices/spend';
import { JobFiles, type JobRun } from '../../storage/job-files';
import { JOB_KEYS } from '../../storage/layout';
import type { RunRequest } from '../../storage/records/job';
import { reopen } from '../run/resume';
import { takeLock } from './lock';
import type { JobPorts } from './ports';
import { admit, DUPLICATE } from './triggers';
import { dequeue, enqueue, isSuperseded, isUpload, startNextUpload, type Upload, uploadOf } from './uploads';

const QUEUED: Cursor = {
  next: 'succeed',
  waitSeconds: 0,
  output: { status: 'queued', cause: 'The job is busy, so a later execution will run this upload' },
};

interface AbortEvent {
  readonly detail: { readonly executionArn: string; readonly input?: string };
}

/** Decides whether the execution runs, waits for the job's lock, and records what the run is asked to do. */
export async function begin(execution: Execution, raw: unknown, ports: JobPorts): Promise<Cursor> {
  if (isOwnAbort(raw, execution)) return finishAborted(execution, raw, ports);
  const job = new JobFiles(ports.store);
  const deployed = await job.readDeployed();
  if (isUpload(raw)) {
    const upload = await uploadOf(deployed.spec, raw, execution.startTime, ports);
    if (!upload) return skipped('The object is not part of the dataset');
    return beginUpload(deployed.spec, upload, execution, ports);
  }
  const admission = await admit(deployed, execution, raw, ports);
  if (admission === 'later') return waiting(execution);
  if ('skip' in admission) return skipped(admission.skip);

  const { input } = admission;
  const run = job.run(input.resume ?? runIdOf(execution));
  const turn = await takeLock({ execution: execution.arn, run: run.id }, ports);
  if (turn === undefined) return waiting(execution);

  let request = input.resume ? await run.readRequest() : firstRequest(deployed.spec, input, execution);
  if (request.execution !== execution.arn) request = await nextAttempt(run, request, deployed.spec, execution, ports);
  await run.writeRequest(request);
  return { next: 'plan', waitSeconds: 0, run: run.id, turn, attempt: request.attempt };
}

/** Only the first in the queue tries for the lock, so a burst of uploads asks Step Functions next to nothing. */
async function beginUpload(spec: JobSpec, upload: Upload, execution: Execution, ports: JobPorts): Promise<Cursor> {
  const { store } = ports;
  const { key, versionId: version, time: scheduledTime, idempotencyKey } = upload;
  const claim = JOB_KEYS.claim(idempotencyKey);
  const skip = async (reason: string): Promise<Cursor> => {
    await dequeue(store, upload);
    await startNextUpload(ports);
    return skipped(reason);
  };
  const isRetriedStep = (await store.read(claim))?.toString() === execution.arn;
  if (!isRetriedStep) {
    if (spec.runOnUpload && !(await enqueue(store, upload))) return QUEUED;
    if (await isSuperseded(spec, upload, ports)) return skip('The object was superseded by a later upload');
  }

  const job = new JobFiles(store);
  const holder = { execution: execution.arn, run: runIdOf(execution) };
  const turn = await takeLock(holder, ports);
  // Where a user's own rule sent the event, the job may not start executions, and so cannot have a queue.
  if (turn === undefined) return spec.runOnUpload ? QUEUED : waiting(execution);
  if (!(await store.create(claim, execution.arn))) {
    await job.lock.release(turn, holder);
    return skip(DUPLICATE);
  }
  const request = firstRequest(spec, { trigger: 'upload', key, version, scheduledTime, idempotencyKey }, execution);
  await job.run(holder.run).writeRequest(request);
  await dequeue(store, upload);
  return { next: 'plan', waitSeconds: 0, run: holder.run, turn, attempt: request.attempt };
}

export function runIdOf({ arn, startTime }: Execution): string {
  return newRunId(new Date(startTime), runSuffixOf(arn));
}

export function firstRequest(job: JobSpec, input: StartInput, { arn, startTime }: Execution): RunRequest {
  const scheduledTime = toScheduledTime(new Date(input.scheduledTime ?? startTime));
  return { version: 2, job, input, scheduledTime, execution: arn, attempt: 1 };
}

/** A run that keeps its rows takes only the limits and deliveries from the job as it is now, and one that starts over takes all. */
async function nextAttempt(
  run: JobRun,
  earlier: RunRequest,
  present: JobSpec,
  { arn }: Execution,
  { groupAccount }: JobPorts,
): Promise<RunRequest> {
  const { job, input, attempt } = earlier;
  const { monthlyBudget, deliveries } = present;
  const { budget, tolerance } = present.run;
  const tightest = tighter(tighter(budget, monthlyBudget ?? {}), groupAccount?.budget ?? {});
  const keepsRows = await reopen(run, tightest, job.dataset !== undefined && !input.fresh);
  const withLimits = { ...job, monthlyBudget, deliveries, run: { ...job.run, budget, tolerance } };
  return { ...earlier, execution: arn, attempt: attempt + 1, job: keepsRows ? withLimits : present };
}

function isOwnAbort(raw: unknown, { arn }: Execution): raw is AbortEvent {
  if (!isObject(raw) || raw.source !== 'aws.states' || !isObject(raw.detail)) return false;
  return raw.detail.status === 'ABORTED' && raw.detail.stateMachineArn === stateMachineOf(arn);
}

/** StopExecution skips the machine's Catch, so a second execution stops the first's lanes and writes its results. */
async function finishAborted(execution: Execution, { detail }: AbortEvent, ports: JobPorts): Promise<Cursor> {
  const resumedId = (parseJson(detail.input ?? '{}') as StartInput | undefined)?.resume;
  const run = await new JobFiles(ports.store).runOfExecution(detail.executionArn, resumedId);
  const attempt = run && (await unfinishedAttempt(run));
  if (!run || !attempt) return skipped('The stopped execution left nothing to finish');
  await run.requestStop(attempt);
  const turn = await takeLock({ execution: execution.arn, run: run.id }, ports);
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
