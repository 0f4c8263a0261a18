import { realpathSync } from 'node:fs';
import type { Entry, JobEntry } from '../../core/contracts/assembly';
import { fillJobSlots, type JobSpec } from '../../core/contracts/job';
import type { RunSpec } from '../../core/contracts/run';
import {
  fillText,
  requiredNames,
  runSpecOf,
  suppliedNames,
  toScheduledTime,
  variablesOf,
} from '../../core/contracts/variables';
import type { Dataset } from '../../core/datasets/dataset';
import { datasetOptionsOf, sourceName } from '../../core/datasets/options';
import type { RunSettings } from '../../core/engine/run/run';
import { UserError } from '../../core/errors';
import type { JsonObject } from '../../core/json';
import type { BudgetFlags, ReadFlags, RowFlags } from '../batch-options';
import { openDataset, rowChoiceOf } from '../dataset';
import type { SlotValues } from './values';

export interface JobFlags extends RowFlags, ReadFlags, BudgetFlags {
  readonly dataset?: string;
  readonly tick?: string;
}

export interface LocalJob {
  readonly job: JobSpec;
  readonly settings: RunSettings;
  readonly dataset?: Dataset;
}

/** Leaves out what a run on this machine does not use, so that nobody is asked for its deploy-time values. */
export function forThisMachine(entry: JobEntry, flags: JobFlags): JobEntry {
  const { dataset, inputs, run } = entry.spec;
  const localDataset = dataset && (flags.dataset ?? entry.localDataset);
  const isGiven = (name: string): boolean => Object.hasOwn(flags.var ?? {}, name);
  const { dedupe = run.dedupe, retryFailed = run.retryFailed } = flags;
  const spec: JobSpec = {
    ...entry.spec,
    dataset: dataset && {
      ...(localDataset ? { bucket: '', key: '', prefix: '', ...datasetOptionsOf(dataset) } : dataset),
      ...datasetOptionsOf(flags),
    },
    inputs: Object.fromEntries(Object.entries(inputs).filter(([name]) => !isGiven(name))),
    requiredVariables: [...entry.spec.requiredVariables, ...Object.keys(inputs).filter(isGiven)],
    run: { ...run, ...moneyOf(run, flags), dedupe, retryFailed, lanes: 1, batchApi: undefined, ...rowChoiceOf(flags) },
    deliveries: [],
    schedule: undefined,
    monthlyBudget: undefined,
  };
  return { ...entry, spec, localDataset };
}

function moneyOf(run: JobSpec['run'], flags: BudgetFlags): Pick<RunSpec, 'budget' | 'price' | 'maxInputTokens'> {
  const { budgetUsd: usd, budgetTokens: tokens, price = run.price, maxInputTokens = run.maxInputTokens } = flags;
  return { budget: (usd ?? tokens) === undefined ? run.budget : { usd, tokens }, price, maxInputTokens };
}

export function needsAws({ spec, localDataset }: JobEntry): boolean {
  return (spec.dataset !== undefined && !localDataset) || Object.keys(spec.inputs).length > 0;
}

function variableNamesOf({ spec }: JobEntry): string[] {
  return [...suppliedNames(spec), ...requiredNames(spec)];
}

export function refuseStrayJobFlags(entries: Entry[], flags: JobFlags): void {
  const jobs = entries.filter((entry) => entry.kind === 'job');
  const unknown = Object.keys(flags.var ?? {}).find((name) => !jobs.some((job) => variableNamesOf(job).includes(name)));
  if (unknown) throw new UserError(`--var ${unknown} names no variable of the jobs to run; check its spelling`);
  const { budgetUsd, budgetTokens, fresh, first, random, dedupe, retryFailed } = flags;
  if (
    jobs.length === 0 &&
    (budgetUsd ?? budgetTokens ?? fresh ?? first ?? random ?? dedupe ?? retryFailed) !== undefined
  ) {
    throw new UserError(
      'Budgets, --fresh and --first apply to jobs, as do --random, --dedupe and --retry-failed, and none is selected; a ChatCompletion is bounded by MaxTokens and asked afresh by its revision',
    );
  }
  const [reading] = [...Object.keys(datasetOptionsOf(flags)), ...(flags.attachmentRoot ? ['attachment-root'] : [])];
  if (reading && !jobs.some((job) => job.spec.dataset))
    throw new UserError(`--${reading} says how a dataset is read, and no job that has one is selected`);
  if (flags.dataset && jobs.filter((job) => job.spec.dataset).length !== 1) {
    throw new UserError('--dataset stands in for the dataset of one job; name that job as the path');
  }
}

/** Fills a job's slots and variables, and opens its dataset. */
export async function loadJob(entry: JobEntry, values: SlotValues, flags: JobFlags): Promise<LocalJob> {
  const job = fillJobSlots(entry.spec, values.of(entry));
  // One --var serves every job that has such a variable.
  const given = Object.fromEntries(
    Object.entries(flags.var ?? {}).filter(([name]) => variableNamesOf(entry).includes(name)),
  );
  const variables = variablesOf(job, given, toScheduledTime(new Date(flags.tick ?? Date.now())));
  const remote = needsAws(entry)
    ? await readFromAws(job, variables, entry.localDataset === undefined)
    : { variables, dataset: undefined };
  const path = entry.localDataset;
  const dataset = path
    ? await openDataset(path, { ...job.dataset, attachmentRoot: flags.attachmentRoot })
    : remote.dataset;
  const settings: RunSettings = {
    spec: runSpecOf(job, remote.variables),
    hasDataset: job.dataset !== undefined,
    // As in a pipeline, running a gate again must not ask it again.
    fresh: flags.fresh ?? (job.run.gate ? false : undefined),
    source: sourceName(path ? realpathSync(path) : job.name, job.dataset ?? {}),
  };
  return { job, settings, dataset };
}

async function readFromAws(
  job: JobSpec,
  given: JsonObject,
  withDataset: boolean,
): Promise<{ variables: JsonObject; dataset?: Dataset }> {
  const [{ s3Client }, { withInputs }, { listDataset, openListing }] = await Promise.all([
    import('../../core/aws/s3-store'),
    import('../../core/aws/job-inputs'),
    import('../../core/aws/s3-dataset'),
  ]);
  const s3 = s3Client();
  const variables = await withInputs(s3, job.inputs, given);
  if (!job.dataset || !withDataset) return { variables };
  const key = fillText(job.dataset.key, "the dataset's key", variables);
  return { variables, dataset: openListing(s3, await listDataset(s3, job.dataset, key)) };
}
