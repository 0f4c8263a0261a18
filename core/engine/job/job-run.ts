import { timeOfRun } from '../../contracts/run-id';
import { summaryOf } from '../../errors';
import { commandLine } from '../../results/command-line';
import { JobFiles, type JobRun } from '../../storage/job-files';
import { JOB_KEYS, resultsPartName } from '../../storage/layout';
import { withLease } from '../../storage/lease';
import type { RunRequest } from '../../storage/records/job';
import { isPriced } from '../../storage/records/prepared';
import { advance } from '../run/advance';
import type { Output, Run, RunPorts } from '../run/run';
import { Metrics } from './metrics';
import type { JobPorts } from './ports';
import { openDataset, readVariables } from './run-inputs';
import { settingsOfJob } from './settings';

type RunState = Pick<Run, 'step' | 'lane' | 'error'> & { readonly startedAt?: number };

/** `advance` for a deployed job's run, by the execution that has this generation of the job's lock. */
export async function advanceJobRun(
  files: JobRun,
  request: RunRequest,
  generation: number,
  state: RunState,
  ports: JobPorts,
): Promise<Run> {
  const { job, input, attempt } = request;
  const { id } = files;
  const run: Run = {
    ...settingsOfJob(job, input.fresh),
    id,
    attempt,
    startedAt: timeOfRun(id),
    howToResume: `${input.pipelineExecutionId ? '' : 'deploy, then '}${howToResume(request)}`,
    // A pipeline's Retry is a resume in all but name.
    sharedBudget: input.pipelineExecutionId ? (fingerprint) => input.pipelineExecutionId + fingerprint : undefined,
    ...state,
  };
  const metrics = new Metrics(ports);
  try {
    return await advance(run, {
      ...ports,
      resumeCommand: state.step === 'finish' ? await resumeCommandOf(files, request) : undefined,
      output: outputOf(files, request),
      readVariables: () => readVariables(request, ports),
      openDataset: (spec) => openDataset(files, request, spec, ports),
      isStopped: () => isStopped(files, request, generation),
      // The lease keeps a retry from working beside an invocation that Step Functions has only lost sight of.
      asLane: (lane, work) => withLease(ports.store, JOB_KEYS.laneLease(lane), ports.timeLimit, work),
      onEvent(event) {
        const about = { step: state.step, run: id, lane: state.lane };
        if (event.kind === 'progress') metrics.add(event.added, isPriced(event.prepared));
        if (event.kind === 'batchesLeftOpen') ports.log({ ...about, error: summaryOf(event.error) });
        if (event.kind !== 'laneEnded') return;
        const { ending } = event;
        ports.log({ ...about, ending: ending.kind, failure: 'failure' in ending ? ending.failure.summary : undefined });
      },
    });
  } finally {
    metrics.emit();
  }
}

export async function isStopped(files: JobRun, { attempt }: RunRequest, generation: number): Promise<boolean> {
  const { lock } = new JobFiles(files.store);
  return (await Promise.all([files.isStopRequested(attempt), lock.isTakenOver(generation)])).includes(true);
}

/** A pipeline would not see a resume. */
export function howToResume(request: RunRequest | undefined): string {
  return request?.input.pipelineExecutionId ? 'press Retry' : 'resume the run';
}

/** It names no budget, as a resume takes the deployed job's. */
async function resumeCommandOf({ store, id }: JobRun, { job, input }: RunRequest): Promise<RunPorts['resumeCommand']> {
  const deployed = input.pipelineExecutionId ? undefined : await new JobFiles(store).findDeployed();
  // A stack's id is arn:…:stack/NAME/UUID.
  return (
    deployed && (() => commandLine(['start', deployed.stack.split('/')[1] ?? deployed.stack, job.name, '--resume', id]))
  );
}

function outputOf({ store, keys }: JobRun, request: RunRequest): Output {
  const format = request.job.resultFormat;
  const [results, failed] = [keys.results(request), keys.report('failed/')];
  return {
    format,
    async part(firstChunk) {
      if (firstChunk === 0) await store.remove(failed);
      const name = resultsPartName(firstChunk, format);
      return { results: { store, key: results + name }, failed: { store, key: failed + name } };
    },
    // An earlier attempt's results may be the latest, so they stay until this one's stand in their place.
    async onComplete(parts) {
      for (const { key } of await store.list(results)) if (!parts.includes(key)) await store.remove(key);
    },
  };
}
