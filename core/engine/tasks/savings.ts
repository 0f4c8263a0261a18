import type { Outcome } from '../../providers/client';
import { isRowsOwn } from '../../providers/replies/failures';
import type { Way } from '../../storage/records/savings';
import type { Call, Task } from './task';

/** What the cheaper model is asked, besides the user's request. */
export interface CheaperRequest {
  readonly model: string;
  readonly logprobs?: true;
}

/** A pack that fails is split in two until it is this small. */
interface Sizes {
  readonly largest: number;
  readonly smallest?: number;
}

/** Asks in the cheap ways, from the cheapest, and by `ask` if none of them gives an answer to keep. */
export function* withSavings(call: Call, way: Way, cheaper: CheaperRequest, ask: (call: Call) => Task): Task {
  const first =
    way.cheaper && (yield* fromCheaper(call, cheaper, { largest: way.cheaper.size }, way.cheaper.minConfidence));
  if (first?.answer) return first;
  const second = way.size > 1 ? yield* inPacks(call, { largest: way.size }) : undefined;
  return second?.answer ? second : yield* ask(call);
}

export function* inPacks(call: Call, { largest, smallest = 2 }: Sizes): Task {
  for (let packSize = largest; ; packSize >>= 1) {
    const outcome: Outcome = yield { ...call, packSize };
    if (outcome.answer || packSize <= smallest) return outcome;
  }
}

export function* fromCheaper(
  call: Call,
  cheaper: CheaperRequest,
  { largest, smallest = 1 }: Sizes,
  minConfidence: number,
): Task {
  let { logprobs } = cheaper;
  for (let packSize = largest; ; ) {
    const request = { ...call.request, model: cheaper.model, ...(logprobs && { logprobs }) };
    const bytes = call.bytes + JSON.stringify(cheaper).length;
    const outcome: Outcome = yield { request, bytes, isCheaper: true, hasFallback: true, packSize, minConfidence };
    const { failure } = outcome;
    // Reasoning models refuse to give logprobs, and no rule tells them by their names.
    if (logprobs && (failure?.code === 'bad_request' || failure?.code === 'forbidden')) logprobs = undefined;
    else if (failure && failure.code !== 'not_kept' && isRowsOwn(failure) && packSize > smallest) packSize >>= 1;
    else return outcome;
  }
}
