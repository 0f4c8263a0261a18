import { UserError } from '../../errors';
import { checkBatchRequest } from '../../providers/endpoints/batch-api';
import { fixedModelOf } from '../../providers/endpoints/endpoint';
import { batchPriceOf, checkBudget, priceOf } from '../../providers/prices/lookup';
import type { Budget } from '../../providers/prices/spend';
import { missingBound, priceKey } from '../../providers/prices/worst-case';
import { answerSchema } from '../../request/json-schemas';
import type { Plan } from '../../storage/records/prepared';
import { modelsOf } from '../batches/gather';
import type { RowRequest } from './requests';

const MAX_WARNINGS = 10;
const MAX_FIELDS = 200;

/** Notes in the plan what a request needs: its price and its result's columns. Throws if `budget` cannot hold for it. */
export function survey(plan: Plan, { request, warnings }: RowRequest, id: string, budget: Budget): void {
  const { spec, prices, shape } = plan;
  const key = priceKey(request);
  if (!Object.hasOwn(prices, key)) {
    prices[key] = priceOf(spec, request) ?? null;
    if (spec.batchApi) plan.batchPrices = { ...plan.batchPrices, [key]: batchPriceOf(spec, request) ?? null };
    checkBatchDeployment(plan, id);
  }
  if (spec.batchApi) checkBatchRequest(spec.endpoint, request, `Row ${id}`);
  checkBudget(budget, request, spec.maxInputTokens, () => prices[key], `the request of row ${id}`);
  if (missingBound(request, spec.maxInputTokens)) plan.isUnbounded = true;

  for (const warning of warnings) addOnce(plan.warnings, warning, MAX_WARNINGS);
  shape.tools ||= request.tools !== undefined;
  shape.choices = Math.max(shape.choices, request.n ?? 1);
  if ((request.response_format?.type ?? 'text') === 'text') return;
  shape.json = true;
  for (const field of Object.keys(answerSchema(request)[0]?.schema.properties ?? {}))
    addOnce(shape.fields, field, MAX_FIELDS);
}

/** A deployment serves one model, so another's rows would be stored under a model that never answered them. */
function checkBatchDeployment(plan: Plan, id: string): void {
  const { batchApi, endpoint } = plan.spec;
  if (!batchApi?.deployment || fixedModelOf(endpoint)) return;
  const [first, second] = modelsOf(plan);
  if (second === undefined) return;
  throw new UserError(
    `Row ${id} asks for ${second} and an earlier row for ${first}, but batchApi.deployment (--batch-deployment) ` +
      "serves one model; run each model's rows apart, or remove it and name a batch deployment as each row's model",
  );
}

function addOnce(list: string[], item: string, limit: number): void {
  if (list.length < limit && !list.includes(item)) list.push(item);
}
