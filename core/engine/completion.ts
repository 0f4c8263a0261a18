import type { CompletionSpec } from '../contracts/completion';
import { QuotingError } from '../errors';
import { blocks, describeRejection, judge, waiverKey } from '../gates/gate';
import type { SecretReader } from '../providers/auth/ports';
import { checkRequest } from '../providers/endpoints/check-request';
import { priceOf } from '../providers/prices/lookup';
import { costOf } from '../providers/prices/rates';
import type { Usage } from '../providers/replies/answer';
import { describeFailure, NoAnswerError } from '../providers/replies/failures';
import type { ChatRequest } from '../request/schema';
import type { CompletionResult } from '../results/completion';
import { CompletionLedger } from '../storage/completion-ledger';
import { ledgerKeys } from '../storage/ledger-key';
import type { Store } from '../storage/store';
import { ask } from './executor/ask';

export interface CompletionPorts {
  readonly store: Store;
  readonly readSecret: SecretReader;
  /** When the answer is needed by, in epoch milliseconds. */
  readonly deadline: number;
  readonly eventId?: string;
}

/** Takes one completion from its properties to a verdict, calling the model only if the ledger has no answer. */
export async function runCompletion(spec: CompletionSpec, ports: CompletionPorts): Promise<CompletionResult> {
  const { request } = checkRequest(spec.endpoint, spec.properties);
  const key = ledgerKeys(spec.endpoint, spec.revision)(request);
  const ledger = new CompletionLedger(ports.store, spec.name);
  const address = ledger.address(key);
  const paid: Usage[] = [];
  const buy = async () => (await ask(spec.endpoint, request, ports, (usage) => paid.push(usage))).completion;
  let found: Pick<CompletionResult, 'answer' | 'failure' | 'reused'>;
  try {
    found = await ledger.findOrBuy(key, { ...ports, buy });
  } catch (error) {
    if (!(error instanceof NoAnswerError)) throw error;
    found = { failure: error.failure, reused: false };
  }
  return {
    key,
    address,
    ...found,
    verdict: judge(spec.gate, key, found.answer?.choices),
    bought: billFor(paid, spec, request),
  };
}

function billFor(paid: Usage[], spec: CompletionSpec, request: ChatRequest): CompletionResult['bought'] {
  if (paid.length === 0) return undefined;
  const price = spec.price === undefined ? priceOf({ endpoint: spec.endpoint }, request) : (spec.price ?? undefined);
  const sum = (amount: (usage: Usage) => number): number => paid.reduce((total, usage) => total + amount(usage), 0);
  return {
    inputTokens: sum((usage) => usage.inputTokens),
    outputTokens: sum((usage) => usage.outputTokens),
    usd: price && sum((usage) => costOf(price, usage)),
  };
}

/** Why the result stops a deployment, if it does. */
export function failureOf(
  { gate }: CompletionSpec,
  { verdict, failure, key }: CompletionResult,
): QuotingError | undefined {
  if (!blocks(verdict)) return undefined;
  const waiver = gate
    ? ` To let it through once, waive the key ${waiverKey(key, failure ? 'unanswered' : 'rejected')}.`
    : '';
  if (!failure) {
    return new QuotingError(
      `The model said no: ${verdict.unmet?.length} expectation(s) did not hold.${waiver}`,
      `The model said no: ${describeRejection(verdict).replace(/\.?$/, '.')}${waiver}`,
    );
  }
  const lead = gate ? 'There was no answer: ' : '';
  return new QuotingError(`${lead}${failure.summary}.${waiver}`, `${lead}${describeFailure(failure)}.${waiver}`);
}
