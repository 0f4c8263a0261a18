import type { CompletionSpec } from '../../contracts/completion';
import { judge } from '../../gates/gate';
import { checkRequest } from '../../providers/endpoints/check-request';
import type { Price } from '../../providers/prices/rates';
import type { ChatRequest } from '../../request/schema';
import type { CompletionResult } from '../../results/completion';
import { CompletionLedger } from '../../storage/completion-ledger';
import { ledgerKeys } from '../../storage/ledger-key';
import type { Store } from '../../storage/store';
import { CostAccumulator } from './cost-accumulator';
import type { Estimate } from './estimate';
import { plainMessage } from './tokens';

export interface CompletionEstimate {
  readonly estimate: Estimate;
  /** Where the ledger holds its answer. */
  readonly result?: CompletionResult;
  /** The most tokens that one choice can have. */
  readonly cap?: number;
}

/** What asking would cost, given the ledger in `store`. It calls no model, and writes nothing. */
export async function estimateCompletion(
  spec: CompletionSpec,
  store: Store | undefined,
  terms: { price?: Price; maxInputTokens?: number },
): Promise<CompletionEstimate> {
  const { request } = checkRequest(spec.endpoint, spec.properties);
  const result = store && (await storedResult(spec, request, new CompletionLedger(store, spec)));
  const demand = new CostAccumulator({ ...terms, endpoint: spec.endpoint });
  if (!result) demand.add(request, Buffer.byteLength(JSON.stringify(request)));
  const estimate = {
    ...(await demand.priced()),
    requests: 1,
    held: 1 - demand.requests,
    toBuy: demand.requests,
    prompt: request.messages.map(plainMessage),
  };
  return { estimate, result, cap: request.max_completion_tokens };
}

async function storedResult(
  spec: CompletionSpec,
  request: ChatRequest,
  ledger: CompletionLedger,
): Promise<CompletionResult | undefined> {
  // A key takes settings that a price does not, such as Bedrock's Region.
  if (await ledger.isEmpty()) return undefined;
  const key = ledgerKeys(spec.endpoint, spec.revision)(request);
  const { answer } = (await ledger.find(key)) ?? {};
  const address = ledger.address(key);
  return answer && { key, address, reused: true, answer, verdict: judge(spec.gate, key, answer.choices) };
}
