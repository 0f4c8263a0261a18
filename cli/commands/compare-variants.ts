import { existsSync, realpathSync } from 'node:fs';
import { basename } from 'node:path';
import type { Entry, JobEntry } from '../../core/contracts/assembly';
import { slotsIn } from '../../core/contracts/slots';
import type { Dataset } from '../../core/datasets/dataset';
import { sourceName } from '../../core/datasets/options';
import type { Variant } from '../../core/engine/compare/compare';
import { UserError } from '../../core/errors';
import { fixedModelOf } from '../../core/providers/endpoints/endpoint';
import { readPropertiesFile } from '../../core/request/file';
import { batchRoot, jobRoot } from '../../core/storage/layout';
import { forThisMachine, type JobFlags, loadJob } from '../app/jobs';
import { loadApp } from '../app/load';
import { withOverrides } from '../app/overrides';
import { isUnder, select } from '../app/select';
import { SlotValues } from '../app/values';
import { openDataset } from '../dataset';
import type { AppFlags } from '../options';
import { ledgersFor } from '../plan/choose-ledgers';
import type { DeployedFlags } from '../plan/deployed-ledgers';
import { inRegion, Planner } from '../plan/planner';
import { type BatchFlags, batchSpec, gateOf } from './batch';

export interface CompareFlags
  extends Omit<BatchFlags, 'properties' | 'model'>,
    AppFlags,
    Pick<JobFlags, 'dataset' | 'tick'>,
    Pick<DeployedFlags, 'stack' | 'profile'> {
  readonly properties?: string[];
  readonly model?: string[];
  readonly field?: string[];
  readonly minAgreement?: number;
  readonly deployed?: boolean;
}

type JobCompareFlags = CompareFlags & { model: undefined };

export interface Subject {
  readonly variants: Variant[];
  readonly dataset: Dataset | undefined;
  /** The part of the local state that holds their answers. */
  readonly root: string;
}

/** `subject` is a dataset's path, or else a job's. */
export async function variantsOf(subject: string, flags: CompareFlags): Promise<Subject> {
  const isDataset = existsSync(subject) || /\.\w+$/.test(subject);
  const found = await (isDataset ? ofDataset(subject, flags) : ofJob(subject, flags));
  const last = found.variants.at(-1) as Variant;
  if (found.variants.length < 2)
    throw new UserError('There is nothing to compare with; give --model or --properties for each variant');
  if (flags.model && fixedModelOf(last.settings.spec.endpoint))
    throw new UserError(
      "The endpoint's deployment serves one model, so --model changes nothing; leave the deployment out",
    );
  return found;
}

/** Each properties file with each model. */
function combinations({
  properties = [],
  model = [],
}: CompareFlags): { name: string; properties?: string; model?: string }[] {
  const isShort = new Set(properties.map((path) => basename(path))).size === new Set(properties).size;
  return (properties.length > 0 ? properties : [undefined]).flatMap((path) =>
    (model.length > 0 ? model : [undefined]).map((each) => {
      const isNamed = properties.length > 1 || model.length === 0;
      const name = [isNamed && path && (isShort ? basename(path) : path), each].filter(Boolean).join(' + ');
      return { name, properties: path, model: each };
    }),
  );
}

async function ofDataset(path: string, flags: CompareFlags): Promise<Subject> {
  if (flags.deployed)
    throw new UserError(`--deployed compares with a job's answers, and ${path} is a dataset; name the job`);
  const dataset = await openDataset(path, flags);
  const source = sourceName(realpathSync(path), flags);
  const variants = combinations(flags).map(({ name, properties, model }) => ({
    name,
    settings: {
      spec: batchSpec({ ...flags, properties, model, price: undefined }),
      hasDataset: true,
      fresh: flags.fresh,
      source,
    },
  }));
  return { variants, dataset, root: batchRoot((variants[0] as Variant).settings.spec.endpoint) };
}

/** The answers that a job's prompt reads come from the ledger, as asking again would change every request. */
async function readEarlierAnswers(
  job: JobEntry,
  needed: Entry[],
  values: SlotValues,
  flags: JobCompareFlags,
): Promise<void> {
  const planner = new Planner(values, await ledgersFor(flags), { ...flags, fresh: false, readsAws: true });
  for (const entry of needed.filter(({ kind }) => kind === 'completion'))
    await planner.forecast(flags.deployed ? entry : withOverrides(entry, flags));
  const known = values.of(job);
  const source = slotsIn(job.spec)
    .filter((id) => known[id] === undefined)
    .map((id) => job.slots[id])[0];
  if (source?.kind === 'answer')
    throw new UserError(`${job.path} reads the answer of ${source.path}, which is not held; run or deploy that first`);
}

async function ofJob(path: string, given: CompareFlags): Promise<Subject> {
  const flags = { ...given, model: undefined, properties: undefined, price: undefined };
  const all = await loadApp(flags);
  const needed = select(all, path);
  const [declared, ...others] = needed.filter(
    (entry): entry is JobEntry => entry.kind === 'job' && isUnder(entry.path, path),
  );
  if (!declared || others.length > 0) throw new UserError(`${path} is neither a dataset nor one job; name either`);
  const deployed = flags.deployed
    ? await (await import('../compare/deployed')).deployedBaseline(declared, flags)
    : undefined;
  // With --deployed, --region says where the stack is.
  const overridden = withOverrides(declared, deployed ? { ...flags, region: undefined } : flags) as JobEntry;
  const local = forThisMachine(overridden, flags);
  const entry = deployed?.locate(local) ?? local;
  const values = new SlotValues(flags.set);
  values.refuseUnknown(all);
  values.demand([entry]);
  await readEarlierAnswers(entry, needed, values, flags);
  const { job, settings: loaded, dataset } = await loadJob(entry, values, { tick: deployed?.tick, ...flags });

  const { limits = {} } = loaded.spec;
  const { rpm = limits.requestsPerMinute, tpm = limits.tokensPerMinute, concurrency = limits.concurrency } = flags;
  const spec = {
    ...inRegion(loaded.spec, deployed?.region),
    // What is compared is what the models say, so every row is asked plainly.
    savings: undefined,
    gate: gateOf(flags) ?? loaded.spec.gate,
    tolerance: flags.tolerate ?? loaded.spec.tolerance,
    limits: { requestsPerMinute: rpm, tokensPerMinute: tpm, concurrency },
  };
  const settings = { ...loaded, spec, fresh: flags.fresh ?? false };
  const changed = combinations(given).map(({ name, properties, model }): Variant => {
    // Another model has its own price, and must not be carried by the job's fallbacks.
    const ownModel = model && { model, price: undefined, fallbacks: undefined };
    const own = { ...ownModel, ...(properties && { properties: readPropertiesFile(properties) }) };
    return { name: name || entry.path, settings: { ...settings, spec: { ...spec, ...own } } };
  });
  const hasChanges = given.model !== undefined || given.properties !== undefined;
  const variants = deployed
    ? [deployed.variantFor(spec), ...changed]
    : [{ name: entry.path, settings }, ...(hasChanges ? changed : [])];
  return { variants, dataset, root: jobRoot(job.name) };
}
