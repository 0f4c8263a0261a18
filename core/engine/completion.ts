import { checkFallback } from '../contracts/answer-settings';
import type { CompletionSpec } from '../contracts/completion';
import { type ListPrices, listPriceKey } from '../contracts/list-prices';
import { checkedStandIn } from '../contracts/stand-in';
import { judge } from '../gates/gate';
import { checkRequest } from '../providers/endpoints/check-request';
import { hostOf } from '../providers/endpoints/endpoint';
import { addBills, type Bill } from '../providers/prices/spend';
import { checkAnswer } from '../providers/replies/check-answer';
import { FAILURE_KINDS, type Failure, NoAnswerError } from '../providers/replies/failures';
import type { ChatRequest } from '../request/schema';
import { checkStandInHas, hasAttribute } from '../results/attributes';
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
  readonly stackId?: string;
  readonly listPrices?: ListPrices;
  /** Runs only if the ledger has no answer. It throws to forbid the call, or returns the request to send. */
  beforeBuying?(request: ChatRequest, key: string): ChatRequest | Promise<ChatRequest>;
}

/** Takes one completion from its properties to a verdict, calling the model only if the ledger has no answer. */
export async function runCompletion(spec: CompletionSpec, ports: CompletionPorts): Promise<CompletionResult> {
  const { endpoint } = spec;
  const { request } = checkRequest(endpoint, spec.properties);
  for (const fallback of spec.fallbacks ?? []) checkFallback(endpoint, fallback, request);
  // Checked on every deploy, so that a mistake in it does not first show during an outage.
  const text = checkedStandIn(spec, request);
  const readings = Object.values(spec.readings);
  if (text) checkStandInHas(text, readings);
  const key = ledgerKeys(endpoint, spec.revision)(request);
  const ledger = new CompletionLedger(ports.store, spec);
  const address = ledger.address(key);
  let bought: Bill | undefined;
  const onBill = (bill: Bill): void => {
    bought = addBills(bought, bill);
  };
  const { price = ports.listPrices?.[listPriceKey(endpoint, request)] } = spec;
  const buy = async () =>
    ask(
      (await ports.beforeBuying?.(request, key)) ?? request,
      { spec, deadline: ports.deadline, price, onBill },
      ports,
    );

  try {
    const { answer, origin, reused } = await ledger.findOrBuy(key, { ...ports, buy });
    return { key, address, answer, origin, reused, verdict: judge(spec.gate, key, answer.choices), bought };
  } catch (error) {
    if (!(error instanceof NoAnswerError)) throw error;
    const failure = withHost(error.failure, hostOf(endpoint));
    const unanswered = { key, address, failure, reused: false, verdict: judge(spec.gate, key, undefined), bought };
    if (!text) return unanswered;

    const previous = spec.whenUnanswered?.keepPrevious && (await ledger.findPrevious(ports.stackId));
    if (
      previous &&
      !checkAnswer(request, previous.reply, spec) &&
      readings.every((attribute) => hasAttribute(previous.answer, attribute))
    ) {
      return { ...unanswered, standIn: 'previous', answer: previous.answer, address: ledger.address(previous.key) };
    }
    const published = readings.some(({ of }) => of === 'address') && (await ledger.publishStandIn(key, text));
    return { ...unanswered, standIn: 'text', answer: text, address: published || address };
  }
}

/** A stack's events are all that its owner sees, so each failure says where it came from. */
function withHost(failure: Failure, host: string): Failure {
  if (failure.summary.includes(host)) return failure;
  const { scope, billed } = FAILURE_KINDS[failure.code];
  const source = scope === 'request' && billed ? 'HTTP 200 from' : 'calling';
  return { ...failure, summary: `${failure.summary} (${source} ${host})` };
}
