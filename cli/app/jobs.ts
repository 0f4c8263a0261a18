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
import { resultsVariable } from '../../core/datasets/variable';
import type { RunSettings } from '../../core/engine/run/run';
import { UserError } from '../../core/errors';
import { type JsonObject, mapValues } from '../../core/json';
import { jobRoot } from '../../core/storage/layout';
import type { BudgetFlags, ReadFlags, RowFlags } from '../batch-options';
import { openDataset, rowChoiceOf } from '../dataset';
import { earlierJobs, type LocalResults } from './chain';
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

/** Stands for the bucket of results that a job gives on this machine. */
const HERE = '';

/**
 * Leaves out what a run on this machine does not use, so that nobody is asked for its deploy-time values. It reads the
 * results of the jobs among `entries` here, and then takes no flag that is about a dataset.
 */
export function forThisMachine(entry: JobEntry, flags: JobFlags, entries: Entry[] = []): JobEntry {
  const { dataset, inputs, run } = entry.spec;
  const followed = earlierJobs(entry, entries, flags.var).map(({ spec }) => jobRoot(spec.name));
  const rowFlags = hasOwnRows(entry, entries) ? flags : {};
  const localDataset = dataset && (rowFlags.dataset ?? entry.localDataset);
  const isHere = localDataset || followed.includes(dataset?.resultsOf ?? '');
  const isGiven = (name: string): boolean => Object.hasOwn(flags.var ?? {}, name);
  const { dedupe = run.dedupe, retryFailed = run.retryFailed } = flags;
  const spec: JobSpec = {
    ...entry.spec,
    dataset: dataset && {
      ...dataset,
      ...(isHere && { bucket: HERE, key: '', prefix: '', attachmentRoot: undefined }),
      ...datasetOptionsOf(rowFlags),
    },
    inputs: mapValues(Object.fromEntries(Object.entries(inputs).filter(([name]) => !isGiven(name))), (input) =>
      'root' in input && followed.includes(input.root) ? { ...input, bucket: HERE } : input,
    ),
    requiredVariables: [...entry.spec.requiredVariables, ...Object.keys(inputs).filter(isGiven)],
    run: {
      ...run,
      ...moneyOf(run, flags),
      dedupe,
      retryFailed,
      lanes: 1,
      batchApi: undefined,
      ...rowChoiceOf(rowFlags),
    },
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

/** Whether it has a dataset that is not the results of one of these. */
function hasOwnRows({ spec: { dataset } }: JobEntry, entries: Entry[]): boolean {
  const isSource = ({ kind, spec }: Entry): boolean => kind === 'job' && jobRoot(spec.name) === dataset?.resultsOf;
  return dataset !== undefined && !entries.some(isSource);
}

export function hasDatasetInAws({ spec: { dataset }, localDataset }: JobEntry): boolean {
  return dataset !== undefined && !localDataset && !(dataset.resultsOf && dataset.bucket === HERE);
}

export function inputsInAws({ inputs }: JobSpec): JobSpec['inputs'] {
  return Object.fromEntries(Object.entries(inputs).filter(([, input]) => !('root' in input && input.bucket === HERE)));
}

export function needsAws(entry: JobEntry): boolean {
  return hasDatasetInAws(entry) || Object.keys(inputsInAws(entry.spec)).length > 0;
}

function variableNamesOf({ spec }: JobEntry): string[] {
  return [...suppliedNames(spec), ...requiredNames(spec)];
}

export function refuseStrayJobFlags(entries: Entry[], flags: JobFlags, followed = entries): void {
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
  const others = { 'attachment-root': flags.attachmentRoot, where: flags.where, 'group-by': flags.groupBy };
  const [reading] = Object.entries({ ...datasetOptionsOf(flags), ...others }).find(([, value]) => value) ?? [];
  if (reading && !jobs.some((job) => job.spec.dataset))
    throw new UserError(`--${reading} says how a dataset is read, and no job that has one is selected`);
  if (flags.dataset && jobs.filter((job) => hasOwnRows(job, followed)).length !== 1) {
    throw new UserError('--dataset stands in for the dataset of one job; name that job as the path');
  }
}

/** Fills a job's slots and variables, and opens its dataset. */
export async function loadJob(
  entry: JobEntry,
  values: SlotValues,
  flags: JobFlags,
  results: LocalResults = new Map(),
): Promise<LocalJob> {
  const job = fillJobSlots(entry.spec, values.of(entry));
  // One --var serves every job that has such a variable.
  const given = Object.fromEntries(
    Object.entries(flags.var ?? {}).filter(([name]) => variableNamesOf(entry).includes(name)),
  );
  const time = toScheduledTime(new Date(flags.tick ?? Date.now()));
  const variables = variablesOf(job, given, time);
  for (const [name, input] of Object.entries(job.inputs)) {
    const earlier = 'root' in input && results.get(input.root);
    if (earlier) variables[name] ??= await resultsVariable(await openDataset(earlier.path, {}), earlier.run, time);
  }
  const remote = needsAws(entry)
    ? await readFromAws(job, variables, hasDatasetInAws(entry))
    : { variables, dataset: undefined };
  const path = entry.localDataset ?? results.get(job.dataset?.resultsOf ?? '')?.path;
  const dataset = path
    ? await openDataset(path, { ...job.dataset, attachmentRoot: flags.attachmentRoot })
    : remote.dataset;
  const settings: RunSettings = {
    spec: runSpecOf(job, remote.variables),
    hasDataset: job.dataset !== undefined,
    // As in a pipeline, running a gate again must not ask it again.
    fresh: flags.fresh ?? (job.run.gate ? false : undefined),
    source: sourceName(entry.localDataset ? realpathSync(entry.localDataset) : job.name, job.dataset ?? {}),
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
