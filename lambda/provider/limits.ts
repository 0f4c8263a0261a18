import type { CompletionSpec } from '../../core/contracts/completion';
import type { ProviderSpec } from '../../core/contracts/provider';
import { UserError } from '../../core/errors';
import { fixedModelOf } from '../../core/providers/endpoints/endpoint';
import { respell } from '../../core/request/respell';
import type { ChatRequest } from '../../core/request/schema';

/**
 * The request to send under the owner's limits, or an error. It applies only to calls, so that a stack can still
 * roll back to a stored answer after the limits have tightened.
 */
export function withinLimits(
  { models, maxTokens }: ProviderSpec,
  { endpoint, fallbacks = [] }: CompletionSpec,
  request: ChatRequest,
  typed: Record<string, unknown>,
): ChatRequest {
  if (models === undefined && maxTokens === undefined) return request;
  // Servers take other names for a model and a cap, so no list of refused keys would be complete.
  if (respell(typed, []).extra_body) {
    throw new UserError(
      "ExtraBody could get round the provider's limits; ask its owner to add it to an endpoint's defaults",
    );
  }

  const allowed = models?.split(',').map((model) => model.trim());
  for (const asked of [{ model: request.model, endpoint }, ...fallbacks]) {
    if (!allowed || allowed.includes(asked.model) || fixedModelOf(asked.endpoint ?? endpoint)) continue;
    throw new UserError(`The provider does not allow the model ${asked.model}; use ${allowed.join(' or ')}`);
  }

  if (maxTokens === undefined) return request;
  const { n = 1 } = request;
  const cap = request.max_completion_tokens ?? Math.max(1, Math.floor(maxTokens / n));
  if (cap * n <= maxTokens) return { ...request, max_completion_tokens: cap };
  throw new UserError(
    `MaxTokens is ${cap}${n > 1 ? ` for each of ${n} choices` : ''}, and the provider allows ${maxTokens} in all; lower it`,
  );
}
