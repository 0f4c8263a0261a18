import { checkFallback } from '../contracts/answer-settings';
import type { CompletionSpec } from '../contracts/completion';
import { judge } from '../gates/gate';
import { checkRequest } from '../providers/endpoints/check-request';
import { addBills, type Bill } from '../providers/prices/spend';
import { NoAnswerError } from '../providers/replies/failures';
import type { CompletionResult } from '../results/completion';
import { CompletionLedger } from '../storage/completion-ledger';
import { ledgerKeys } from '../storage/ledger-key';
import type { Store } from '../storage/store';
import { ask } from './executor/ask';
import type { CallPorts } from './executor/ports';

export interface CompletionPorts extends CallPorts {
  readonly store: Store;
  /** When the answer is needed by, in epoch milliseconds. */
  readonly deadline: number;
  readonly eventId?: string;
}

/** Takes one completion from its properties to a verdict, calling the model only if the ledger has no answer. */
export async function runCompletion(spec: CompletionSpec, ports: CompletionPorts): Promise<CompletionResult> {
  const { endpoint } = spec;
  const { request } = checkRequest(endpoint, spec.properties);
  for (const fallback of spec.fallbacks ?? []) checkFallback(endpoint, fallback, request);
  const key = ledgerKeys(endpoint, spec.revision)(request);
  const ledger = new CompletionLedger(ports.store, spec);
  let bought: Bill | undefined;
  const onBill = (bill: Bill): void => {
    bought = addBills(bought, bill);
  };
  const buy = () => ask(request, { spec, deadline: ports.deadline, price: spec.price, onBill }, ports);

  let found: Pick<CompletionResult, 'answer' | 'origin' | 'failure' | 'reused'>;
  try {
    found = await ledger.findOrBuy(key, { ...ports, buy });
  } catch (error) {
    if (!(error instanceof NoAnswerError)) throw error;
    found = { failure: error.failure, reused: false };
  }
  return { key, address: ledger.address(key), ...found, verdict: judge(spec.gate, key, found.answer?.choices), bought };
}
