import { checkAttribute } from '../../contracts/answer-fields';
import type { RunSpec } from '../../contracts/run';
import type { Dataset } from '../../datasets/dataset';
import { messageOf, UserError } from '../../errors';
import { agreementFields } from '../../gates/agreement';
import { inFull } from '../../json';
import { priceOf } from '../../providers/prices/lookup';
import type { Price } from '../../providers/prices/rates';
import { describeUse, isWithin } from '../../providers/prices/spend';
import { textOf } from '../../request/rules';
import type { ChatRequest } from '../../request/schema';
import {
  agree,
  type ComparedRow,
  type Comparison,
  comparedRow,
  compareVariants,
  type VariantRows,
} from '../../results/comparison/comparison';
import type { DifferingRow } from '../../results/comparison/page';
import type { Bin } from '../../results/report/data';
import { mergeLatencies } from '../../results/report/lanes';
import type { CollectedRow } from '../../results/row-results';
import { endpointFailure } from '../../results/summary';
import { estimateRun } from '../estimate/run';
import { type LocalPorts, runLocally } from '../local/run-locally';
import { requestMaker } from '../prepare/requests';
import { preparedRows } from '../prepare/rows';
import { endSharedBudget } from '../run/resume';
import type { RunSettings } from '../run/run';
import { type StoredAnswers, storedResults } from './stored-results';

/** Every row of every variant is held in memory. */
const MAX_ROWS = 100_000;
const MAX_SHOWN_ROWS = 2000;
const MAX_PROMPT = 1500;

export interface Variant {
  readonly name: string;
  readonly settings: RunSettings;
  /** Where its answers are stored already. It is then only read, and no model is called. */
  readonly storedIn?: StoredAnswers;
}

export interface CompareOptions {
  /** The baseline first. They have the same endpoint, rows, expectations and budget. */
  readonly variants: Variant[];
  readonly dataset: Dataset | undefined;
  readonly fields?: string[];
  /** For the variants whose model has no price. */
  readonly price?: Price;
  /** Told before each variant's run. */
  onVariant(name: string): void;
}

export interface CompareResult {
  readonly comparison: Comparison;
  readonly differing: DifferingRow[];
  /** How many rows differ, of which `differing` has the first. */
  readonly differingCount: number;
  /** Why a variant did not get to all of its rows. Those after it were not run. */
  readonly incomplete?: string;
}

/** Runs each variant over the same rows, through the ledger and under one budget, and scores them against the first. */
export async function compare(
  given: CompareOptions,
  ports: Omit<LocalPorts, 'openDataset' | 'onFinished'>,
): Promise<CompareResult> {
  const options = { ...given, variants: await Promise.all(given.variants.map((each) => priced(each, given))) };
  const { variants, dataset } = options;
  const baseline = (variants[0] as Variant).settings.spec;
  await checkVariants(options);
  const fields = await judgedFields(options);
  // Running the same comparison again goes on under its budget.
  const budgetName = JSON.stringify(
    variants.map(({ settings: { source, spec } }) => [source, spec.properties, spec.model]),
  );
  const all: VariantRows[] = [];
  let incomplete: string | undefined;
  for (const { name, settings, storedIn } of variants) {
    if (all.length === 1) checkFieldsAreThere(all[0] as VariantRows, options.fields);
    const rows: VariantRows['rows'] = [];
    const onRows = (results: CollectedRow[]): void => {
      for (const result of results) rows.push(comparedRow(result, fields));
    };
    if (storedIn || incomplete) {
      if (storedIn) onRows(await storedResults(settings, dataset, storedIn));
      all.push({ name, rows, spentUsd: 0, latencies: [] });
      continue;
    }
    options.onVariant(name);
    let latencies: Bin[] = [];
    const summary = await runLocally(
      { ...settings, source: undefined, sharedBudget: () => budgetName },
      {
        ...ports,
        openDataset: async () => dataset,
        output: { ...ports.output, onRows },
        async onFinished(files) {
          latencies = mergeLatencies(await files.readLanes());
        },
      },
    );
    all.push({ name, rows, spentUsd: summary.usd, latencies });
    const hasOverrun = !isWithin(summary.counted, summary.budget);
    // The run's own advice would leave out the variants that follow it.
    if (summary.status === 'over_budget')
      incomplete = `${name}: The budget (${describeUse(summary.budget, summary.counted)}) does not cover every variant. Raise it and run the command again, which buys only what is missing.`;
    else if (summary.skipped > 0 || hasOverrun || endpointFailure(summary))
      incomplete = `${name}: ${summary.detail ?? summary.cause}`;
  }
  if (!incomplete) await endSharedBudget(ports.store, budgetName);
  const comparison = compareVariants(all, fields, baseline.gate !== undefined);
  return { comparison, incomplete, ...(await differingRows(all, baseline, dataset)) };
}

async function priced(variant: Variant, { price, dataset }: CompareOptions): Promise<Variant> {
  const { spec } = variant.settings;
  const request = price && (await firstRequest(spec, dataset));
  if (!request || priceOf(spec, request)) return variant;
  return { ...variant, settings: { ...variant.settings, spec: { ...spec, price } } };
}

/** With no schema to check it against, a misspelt field would make every row agree. */
function checkFieldsAreThere({ name, rows }: VariantRows, named: string[] = []): void {
  const answers = rows.filter((row) => row?.values);
  const missing = named.find(
    (_, field) => answers.length > 0 && answers.every((row) => row?.values?.[field] === undefined),
  );
  if (missing !== undefined) throw new UserError(`No answer of ${name} has the field ${missing}; correct its name`);
}

/** A mistake in the last variant must not be found after paying for the first. */
async function checkVariants({ variants, dataset }: CompareOptions): Promise<void> {
  for (const { name, settings, storedIn } of variants) {
    if (storedIn) continue;
    const { error, requests } = await estimateRun(settings, dataset).catch((thrown) => {
      throw thrown instanceof UserError ? new UserError(`${name}: ${thrown.message}`) : thrown;
    });
    if (error) throw new UserError(`${name}: ${error}`);
    if (requests > MAX_ROWS)
      throw new UserError(`A comparison takes ${inFull(MAX_ROWS)} rows at most; take a sample (--random N)`);
  }
}

/** By the baseline's first request. A field that a variant's schema lacks would make every row agree, or none. */
async function judgedFields({ variants, dataset, fields: named = [] }: CompareOptions): Promise<string[]> {
  let fields: string[] | undefined;
  for (const { name, settings } of variants) {
    const request = await firstRequest(settings.spec, dataset);
    fields ??= request && agreementFields(request, named);
    for (const path of request && named.length > 0 ? named : []) {
      try {
        checkAttribute({ of: 'field', path }, request as ChatRequest);
      } catch (error) {
        throw new UserError(`${name}: ${messageOf(error)}`);
      }
    }
  }
  return fields ?? [];
}

async function firstRequest(spec: RunSpec, dataset: Dataset | undefined): Promise<ChatRequest | undefined> {
  for await (const rows of preparedRows(spec, requestMaker(spec), dataset)) {
    const request = rows.find(({ rendered }) => rendered)?.rendered?.request;
    if (request) return request;
  }
  return undefined;
}

async function differingRows(
  all: VariantRows[],
  baseline: RunSpec,
  dataset: Dataset | undefined,
): Promise<Pick<CompareResult, 'differing' | 'differingCount'>> {
  const differing: DifferingRow[] = [];
  let differingCount = 0;
  let row = 0;
  for await (const rows of preparedRows(baseline, requestMaker(baseline), dataset)) {
    for (const { rendered } of rows) {
      const results = all.map((variant) => variant.rows[row]);
      const [base, ...others] = results;
      row++;
      const differs = (own?: ComparedRow) =>
        base && own && (base.values ? !agree(base, own) || base.hasPassed !== own.hasPassed : own.values);
      if (!others.some(differs) || ++differingCount > MAX_SHOWN_ROWS) continue;
      const last = rendered?.request.messages.at(-1);
      // The end of the last message is usually what sets a row apart.
      const prompt = last ? textOf(last) : '';
      differing.push({ results, prompt: prompt.length > MAX_PROMPT ? `...${prompt.slice(-MAX_PROMPT)}` : prompt });
    }
  }
  return { differing, differingCount };
}
