import type { CompletionSpec } from '../contracts/completion';
import { judge } from '../gates/gate';
import { checkRequest } from '../providers/endpoints/check-request';
import { priceOf } from '../providers/prices/lookup';
import { NoAnswerError } from '../providers/replies/failures';
import type { CompletionResult } from '../results/completion';
import { CompletionLedger } from '../storage/completion-ledger';
import { ledgerKeys } from '../storage/ledger-key';
import type { Store } from '../storage/store';
import { ask } from './executor/ask';
import { addToBill, quoter } from './executor/charges';
import type { CallPorts, Try } from './executor/ports';
import { askOnce, callOf } from './tasks/task';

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
  const key = ledgerKeys(endpoint, spec.revision)(request);
  const ledger = new CompletionLedger(ports.store, spec.name);
  const price = () => (spec.price === undefined ? priceOf({ endpoint }, request) : (spec.price ?? undefined));
  let bought: CompletionResult['bought'];
  const onTry = ({ charge }: Try): void => {
    bought = addToBill(bought, charge);
  };
  const options = { endpoint, deadline: ports.deadline, quote: quoter(price), onTry };
  const buy = async () => (await ask(askOnce(callOf(request)), options, ports)).completion;

  let found: Pick<CompletionResult, 'answer' | 'failure' | 'reused'>;
  try {
    found = await ledger.findOrBuy(key, { ...ports, buy });
  } catch (error) {
    if (!(error instanceof NoAnswerError)) throw error;
    found = { failure: error.failure, reused: false };
  }
  return { key, address: ledger.address(key), ...found, verdict: judge(spec.gate, key, found.answer?.choices), bought };
}
