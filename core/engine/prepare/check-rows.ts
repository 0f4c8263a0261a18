import { checkFallback } from '../../contracts/answer-settings';
import { type RunSpec, toleratedRows } from '../../contracts/run';
import { QuotingError, UserError } from '../../errors';
import { checkBatchRequest } from '../../providers/endpoints/batch-api';
import { fixedModelOf } from '../../providers/endpoints/endpoint';
import { batchPriceOf, checkBudget, priceOf } from '../../providers/prices/lookup';
import type { Budget } from '../../providers/prices/spend';
import { missingBound, priceKey } from '../../providers/prices/worst-case';
import type { StoredRequest } from '../../request/media';
import type { ChatRequest } from '../../request/schema';
import { addToShape } from '../../results/shape';
import { modelsOf, type PreparedRun } from '../../storage/records/prepared';
import { recordCheaperPrice } from './cheaper-price';
import type { RowRequest } from './requests';
import type { PreparedRow } from './rows';

const MAX_ERRORS = 10;
const MAX_WARNINGS = 10;
const MAX_CAPS = 32;

/**
 * Records in `prepared` what a row needs, or why it cannot be used. Returns the error that keeps the run from
 * starting, if this row shows one. `budget` is every limit that the run is under.
 */
export function checkRow(
  prepared: PreparedRun,
  { facts, rendered, hasOwnId }: PreparedRow,
  budget: Budget,
): UserError | undefined {
  if (hasOwnId) prepared.hasOwnIds = true;
  if (!rendered) return recordUnreadable(prepared, facts.error as string);
  try {
    recordPriceAndColumns(prepared, rendered, facts.id, budget);
    return undefined;
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}

/** The error that keeps the run from starting, once all of its rows are checked. */
export function checkAllRows(prepared: PreparedRun): UserError | undefined {
  const { unreadable, rows, spec } = prepared;
  if (unreadable > toleratedRows(spec.tolerance, rows)) return tooManyUnreadable(prepared, `${unreadable} of ${rows}`);
  // Neither a condition that no row meets nor an earlier job with no answers is a late export.
  if (rows > 0 || spec.allowEmpty || prepared.leftOut?.filtered || spec.sources?.rows) return undefined;
  return new UserError(
    'The dataset has no rows; check that its export has finished, or allow that (allowEmpty, --allow-empty)',
    { code: 'invalid_rows' },
  );
}

function recordUnreadable(prepared: PreparedRun, error: string): UserError | undefined {
  prepared.unreadable++;
  if (prepared.errors.length < MAX_ERRORS) prepared.errors.push(error);
  // With a share, only the end of the dataset can tell.
  else if (prepared.unreadable > toleratedRows(prepared.spec.tolerance, Number.MAX_SAFE_INTEGER))
    return tooManyUnreadable(prepared, `At least ${prepared.unreadable}`);
  return undefined;
}

function tooManyUnreadable({ errors }: PreparedRun, count: string): QuotingError {
  const summary = `${count} rows cannot be used, so nothing was sent. Correct them, or set a tolerance (--tolerate)`;
  return new QuotingError(summary, [`${summary}:`, ...errors].join('\n'), 'invalid_rows');
}

/** Throws if the Batch API or the budget cannot take the request. */
function recordPriceAndColumns(
  prepared: PreparedRun,
  { request, warnings }: RowRequest,
  id: string,
  budget: Budget,
): void {
  const { spec, prices, shape } = prepared;
  const key = priceKey(request);
  const isNewKind = !Object.hasOwn(prices, key);
  // Rows from templates differ only in their text, but rows that are whole requests may differ in anything.
  if (isNewKind || !spec.properties) checkFallbacks(prepared, request, budget);
  if (isNewKind) {
    prices[key] = priceOf(spec, request) ?? null;
    if (spec.batchApi) prepared.batchPrices = { ...prepared.batchPrices, [key]: batchPriceOf(spec, request) ?? null };
    recordCheaperPrice(prepared, request);
    checkBatchDeployment(prepared, id);
  }
  if (spec.batchApi) checkBatchRequest(spec.endpoint, request, `Row ${id}`);
  checkBudget(budget, request, spec.maxInputTokens, () => prices[key], `the request of row ${id}`);
  if (missingBound(request, spec.maxInputTokens)) prepared.isUnbounded = true;

  for (const warning of warnings) addOnce(prepared.warnings, warning, MAX_WARNINGS);
  prepared.caps ??= [];
  addOnce(prepared.caps, request.max_completion_tokens ?? null, MAX_CAPS);
  addToShape(shape, request, spec.properties !== undefined);
}

/** Each fallback must take the request, and has its own price. */
function checkFallbacks(prepared: PreparedRun, { attachments: _, ...first }: StoredRequest, budget: Budget): void {
  const { endpoint, fallbacks = [], maxInputTokens } = prepared.spec;
  for (const [index, fallback] of fallbacks.entries()) {
    checkFallback(endpoint, fallback, first);
    const request = { ...first, model: fallback.model };
    const key = priceKey(request);
    prepared.fallbackPrices ??= fallbacks.map(() => ({}));
    const prices = prepared.fallbackPrices[index] as PreparedRun['prices'];
    if (!Object.hasOwn(prices, key))
      prices[key] = priceOf({ endpoint: fallback.endpoint ?? endpoint, price: fallback.price }, request) ?? null;
    if (budget.usd !== undefined && !prices[key] && !missingBound(request, maxInputTokens)) {
      throw new UserError(
        `A budget in dollars needs a price, and none is known for the fallback ${fallback.model}; give it a price (--fallback-price INPUT,OUTPUT), or budget in tokens`,
      );
    }
  }
}

/** A deployment serves one model, so another's rows would be stored under a model that never answered them. */
function checkBatchDeployment(prepared: PreparedRun, id: string): void {
  const { batchApi, endpoint } = prepared.spec;
  if (!batchApi?.deployment || fixedModelOf(endpoint)) return;
  const [first, second] = modelsOf(prepared);
  if (second === undefined) return;
  throw new UserError(
    `Row ${id} asks for ${second} and an earlier row for ${first}, but batchApi.deployment (--batch-deployment) ` +
      "serves one model; run each model's rows apart, or remove it and name a batch deployment as each row's model",
  );
}

/** At temperature 0 a second answer would only repeat the first. Otherwise people repeat a row to sample it. */
export function sharesAnswers({ dedupe }: RunSpec, { temperature }: ChatRequest): boolean {
  return dedupe === true || temperature === 0;
}

function addOnce<Item>(list: Item[], item: Item, limit: number): void {
  if (list.length < limit && !list.includes(item)) list.push(item);
}
