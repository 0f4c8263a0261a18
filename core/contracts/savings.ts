import { UserError } from '../errors';
import { openFields } from '../gates/agreement';
import { listNames } from '../json';
import { checkRequest } from '../providers/endpoints/check-request';
import type { EndpointSpec } from '../providers/endpoints/spec';
import { hasHiddenInput } from '../providers/prices/worst-case';
import { answerSchema } from '../request/json-schemas';
import { packedRequest, withTexts } from '../request/pack';
import type { ChatRequest } from '../request/schema';
import { checkOtherModel, type SavingsSpec } from './answer-settings';
import type { RunSpec } from './run';
import { PLACEHOLDER } from './templates';

const LOWEST_AGREEMENT = 0.5;
const ATTACHES = /\|\s*attach\b/;

/** Throws if the run's savings cannot work. `outline` is its request before rows fill it in. */
export function checkSavings(
  { savings, gate, endpoint }: Pick<RunSpec, 'savings' | 'gate' | 'endpoint'>,
  outline: ChatRequest | undefined,
  deferred: RegExp = PLACEHOLDER,
): void {
  if (!savings) return;
  const { agreement, pack, cheaper } = savings;
  refuseIf(
    !(agreement >= LOWEST_AGREEMENT && agreement < 1),
    `need an agreement (--agreement) from 50% to under 100%, such as 0.95, and it is ${agreement}; only asking plainly gives every row its plain answer`,
  );
  refuseIf(!pack && !cheaper, 'need a way to save; add pack (--pack), cheaperModel (--cheaper-model) or both');
  refuseIf(gate, "cannot go with expectations, as a gate must judge the model's own answers; remove one or the other");
  refuseIf(!outline, "need a prompt with placeholders (--properties or --prompt), and not OpenAI's Batch input format");
  const request = outline as ChatRequest;
  refuseIf((request.n ?? 1) > 1, 'compare one answer for each row; remove N');
  refuseIf(
    PLACEHOLDER.test(JSON.stringify([request.model, request.response_format, request.tools])),
    'need the same model, schema and tools for every row; take the placeholders out of them',
  );
  if (cheaper) checkOtherModel('cheaper model', endpoint, cheaper, request, deferred);
  refuseIf(
    cheaper && !cheaper.endpoint && cheaper.model === request.model,
    `have ${request.model} as the cheaper model, which is the model itself; name another`,
  );
  if (pack) checkPack(endpoint, request, deferred);
}

/** The cheaper model, if the run's batches can go to it. An Azure deployment and a Bedrock role each serve one model. */
export function batchedCheaperModel({ savings, batchApi }: Pick<RunSpec, 'savings' | 'batchApi'>): string | undefined {
  const isReached = batchApi && !batchApi.deployment && !batchApi.serviceRole && !savings?.cheaper?.endpoint;
  return isReached ? savings?.cheaper?.model : undefined;
}

/** The savings without the cheaper model, if any are left. */
export function withoutCheaper(savings: SavingsSpec | undefined): SavingsSpec | undefined {
  return savings?.pack ? { ...savings, cheaper: undefined } : undefined;
}

function refuseIf(isWrong: unknown, reason: string, subject = 'Savings'): void {
  if (isWrong) throw new UserError(`${subject} ${reason}`);
}

function checkPack(endpoint: EndpointSpec, request: ChatRequest, deferred: RegExp): void {
  const refuse = (isWrong: unknown, reason: string): void => refuseIf(isWrong, reason, 'pack (--pack)');
  const [declared] = answerSchema(request);
  const why = 'Rows in a pack can see each other, and free text could carry one into the answer of another';
  refuse(!declared || request.tools, `needs a JSON Schema in ResponseFormat, and no tools. ${why}`);
  const open = declared ? openFields(declared.schema) : [];
  refuse(
    open.length > 0,
    `needs every field of the answer to be an enum, a boolean or an integer; change or remove ${listNames(open)}. ${why}`,
  );
  refuse(
    hasHiddenInput(request) || ATTACHES.test(JSON.stringify(request.messages)),
    'takes only text, with no attachment or web search; remove pack',
  );
  refuse(request.messages.at(-1)?.role !== 'user', "needs the last message to be the user's; reorder Messages");
  refuse(
    PLACEHOLDER.test(JSON.stringify(withTexts(request, () => ''))),
    'needs rows to differ only in the text of their messages; take the placeholders out of other properties',
  );
  try {
    checkRequest(endpoint, { ...packedRequest([request, withTexts(request, () => 'Another row')]) }, { deferred });
  } catch (error) {
    throw error instanceof UserError
      ? new UserError(`pack (--pack) makes a request that is not valid: ${error.message}`)
      : error;
  }
}
