import type { CompletionEntry, Entry, JobEntry } from '../../core/contracts/assembly';
import type { JobSpec } from '../../core/contracts/job';
import { fillSlots, slotsIn } from '../../core/contracts/slots';
import { requiredNames } from '../../core/contracts/variables';
import { storedResults } from '../../core/engine/compare/stored-results';
import { estimateCompletion } from '../../core/engine/estimate/completion';
import { blindEstimate, type Estimate, UNKNOWN } from '../../core/engine/estimate/estimate';
import { type Forecast, forecast, type Terms } from '../../core/engine/estimate/forecast';
import { estimateRun } from '../../core/engine/estimate/run';
import { settingsOfJob } from '../../core/engine/job/settings';
import { messageOf, summaryOf, UserError } from '../../core/errors';
import { type JsonObject, mapValues } from '../../core/json';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { budgetLeft, type Spend } from '../../core/providers/prices/spend';
import { readAttribute } from '../../core/results/attributes';
import { jobRoot } from '../../core/storage/layout';
import { earlierJobs, type LocalResults, writeStandIn } from '../app/chain';
import { forThisMachine, hasDatasetInAws, inputsInAws, type JobFlags, loadJob } from '../app/jobs';
import type { SlotValues } from '../app/values';
import type { PaceFlags } from '../batch-options';
import { Gaps } from './gaps';
import type { Ledgers } from './ledgers';

export interface PlannerFlags extends JobFlags, Pick<PaceFlags, 'rpm' | 'tpm'> {
  readonly deployed?: boolean;
  /** Whether datasets and inputs in AWS may be read. */
  readonly readsAws: boolean;
}

/** Forecasts an app's constructs, each after those whose answers it reads. */
export class Planner {
  private readonly caps = new Map<string, number | undefined>();
  /** The paths of the constructs whose prompts hold something secret. */
  private readonly sensitive = new Set<string>();
  /** Those of the jobs whose answers are all stored. */
  private readonly results: LocalResults = new Map();

  public constructor(
    private readonly values: SlotValues,
    private readonly ledgers: Ledgers,
    private readonly flags: PlannerFlags,
    /** The entries whose results the later ones read on this machine. */
    private readonly followed: Entry[] = [],
  ) {}

  public async forecast(entry: Entry): Promise<Forecast> {
    if (this.isSensitive(entry)) this.sensitive.add(entry.path);
    const gaps = new Gaps();
    const { estimate, terms } = await (entry.kind === 'job' ? this.job(entry, gaps) : this.completion(entry, gaps));
    const { rpm = terms.limits?.requestsPerMinute, tpm = terms.limits?.tokensPerMinute } = this.flags;
    const limits = { requestsPerMinute: rpm, tokensPerMinute: tpm };
    const shown = this.sensitive.has(entry.path) ? { ...estimate, prompt: undefined } : estimate;
    return forecast(gaps.qualify(shown), { ...terms, limits });
  }

  private async completion(entry: CompletionEntry, gaps: Gaps): Promise<{ estimate: Estimate; terms: Terms }> {
    const { store, region } = await this.ledgers.ofCompletion(entry, gaps);
    const spec = inRegion(fillSlots(entry.spec, this.values.of(gaps.close(entry, this.values, this.caps))), region);
    const estimate = await this.attempt(entry, gaps, async () => {
      const { estimate, result, cap } = await estimateCompletion(spec, gaps.isEmpty ? store : undefined, this.flags);
      this.caps.set(entry.path, cap);
      if (result)
        this.values.record(
          entry.path,
          mapValues(spec.readings, (attribute) => readAttribute(attribute, result)),
        );
      return estimate;
    });
    return { estimate, terms: {} };
  }

  private async job(declared: JobEntry, gaps: Gaps): Promise<{ estimate: Estimate; terms: Terms }> {
    const { store, region, deployed, spentThisMonth } = await this.ledgers.ofJob(declared, gaps);
    const flags = { ...this.flags, var: this.variablesFor(declared, gaps) };
    const local = this.withDeployedBucket(forThisMachine(declared, flags, this.followed), deployed, gaps);
    const entry = gaps.close(local, this.values, this.caps);
    const isInS3 = hasDatasetInAws(entry);
    if (isInS3 && !flags.readsAws)
      gaps.note('dataset', 'Its dataset is in S3; name the job as the path, or pass --deployed or --dataset FILE');
    const awaited = earlierJobs(entry, this.followed).filter(({ spec }) => !this.results.has(jobRoot(spec.name)));
    for (const { path } of awaited)
      gaps.note('dataset', `It reads answers of ${path} that are not stored yet; run that first`);

    const estimate = await this.attempt(entry, gaps, async () => {
      if (awaited.length > 0 || (isInS3 && gaps.hasUnbounded)) return blindEstimate(entry.spec.dataset ? UNKNOWN : 1);
      const { job, settings: here, dataset } = await loadJob(entry, this.values, flags, this.results);
      const asked = flags.deployed ? settingsOfJob(declared.spec, flags.fresh) : here;
      const settings = { ...asked, spec: inRegion(here.spec, region) };
      const ledger = store && !gaps.hasUnbounded ? { store, isOwn: true } : undefined;
      const made = await estimateRun(settings, dataset, ledger);
      const isRead = this.followed.some((later) => earlierJobs(later, [entry], this.flags.var).length > 0);
      if (isRead && ledger && gaps.isEmpty && made.toBuy === 0 && !made.error) {
        const rows =
          made.held > 0 ? await storedResults(settings, dataset, { ...ledger, savings: job.run.savings }) : [];
        this.results.set(jobRoot(job.name), {
          path: await writeStandIn(settings.spec, job.resultFormat, rows),
          run: '',
        });
      }
      return made;
    });
    const withFlags = {
      ...declared,
      spec: { ...declared.spec, run: { ...local.spec.run, batchApi: declared.spec.run.batchApi } },
    };
    return { estimate, terms: this.termsOf(withFlags, spentThisMonth, gaps) };
  }

  /** A construct that cannot be estimated does not keep the others from it. */
  private async attempt(entry: Entry, gaps: Gaps, estimate: () => Promise<Estimate>): Promise<Estimate> {
    const blind = blindEstimate(entry.kind === 'job' && entry.spec.dataset ? UNKNOWN : 1);
    try {
      const made = await estimate();
      // A stand-in may be what makes rows unusable, as where a template reads a part of it.
      return made.error && gaps.hasUnbounded ? blind : made;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const message = this.sensitive.has(entry.path) ? summaryOf(error) : messageOf(error);
      if (gaps.isEmpty) return { ...blind, error: message };
      if (!gaps.hasUnbounded) gaps.note('answer', 'Its request depends on an earlier answer; run that first');
      return blind;
    }
  }

  /** The variables that were given, and stand-ins for the rest. */
  private variablesFor(entry: JobEntry, gaps: Gaps): JsonObject {
    const { spec } = entry;
    const variables = { ...this.flags.var };
    const inputs = this.flags.readsAws
      ? []
      : Object.keys(inputsInAws(forThisMachine(entry, this.flags, this.followed).spec));
    for (const name of [...requiredNames(spec), ...inputs]) {
      const source = inputs.includes(name) ? `The input ${name} is in AWS` : `Each run is given its own ${name}`;
      variables[name] ??= gaps.note(name, `${source}; pass --var ${name}=VALUE`);
    }
    return variables;
  }

  /** A bucket that the app creates has its name only once it is deployed. */
  private withDeployedBucket(entry: JobEntry, deployed: JobSpec | undefined, gaps: Gaps): JobEntry {
    const { dataset } = entry.spec;
    if (!dataset || !deployed?.dataset || !this.isOpen(entry, dataset.bucket)) return entry;
    const { bucket } = deployed.dataset;
    gaps.assume(`The dataset is still in the deployed job's bucket, ${bucket}`);
    return { ...entry, spec: { ...entry.spec, dataset: { ...dataset, bucket } } };
  }

  private termsOf(entry: JobEntry, spent: Spend | undefined, gaps: Gaps): Terms {
    const { run, monthlyBudget, schedule } = fillSlots(entry.spec, this.values.of(entry));
    const hasOpenSchedule = this.isOpen(entry, entry.spec.schedule);
    if (hasOpenSchedule) gaps.assume('There is no monthly cost, as only a deployment knows the schedule (pass --set)');
    return {
      budget: run.budget,
      batchApi: run.batchApi,
      limits: run.limits,
      monthlyBudget,
      leftThisMonth: spent && budgetLeft(monthlyBudget ?? {}, spent),
      schedule: hasOpenSchedule ? undefined : schedule,
    };
  }

  /** Whether a part of an entry's spec has a slot without a value. */
  private isOpen(entry: Entry, part: unknown): boolean {
    const known = this.values.of(entry);
    return slotsIn(part).some((id) => known[id] === undefined);
  }

  private isSensitive({ kind, spec, slots }: Entry): boolean {
    if (Object.values(slots).some((source) => source.kind === 'answer' && this.sensitive.has(source.path))) return true;
    if (kind === 'completion') return Boolean(spec.sensitive);
    // A parameter may be a SecureString.
    return this.flags.readsAws && Object.values(spec.inputs).some((input) => input.kind === 'parameter');
  }
}

/** A deployed construct calls Bedrock in its stack's Region, which is part of its ledger's keys. */
export function inRegion<Spec extends { endpoint: EndpointSpec }>(spec: Spec, region: string | undefined): Spec {
  return { ...spec, endpoint: { ...spec.endpoint, region: spec.endpoint.region ?? region } };
}
