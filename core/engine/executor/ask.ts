import { UserError } from '../../errors';
import { priceOf } from '../../providers/prices/lookup';
import type { Price } from '../../providers/prices/rates';
import { type Bill, NOTHING } from '../../providers/prices/spend';
import type { Completion } from '../../providers/replies/answer';
import { type Failure, NoAnswerError } from '../../providers/replies/failures';
import type { ChatRequest } from '../../request/schema';
import type { AnsweringSpec, Origin } from '../../storage/origin';
import { answerTask, originOf } from '../tasks/answer';
import { type Call, callOf } from '../tasks/task';
import { Breaker } from './breaker';
import { BudgetReservations } from './budget';
import { Quoter } from './charges';
import { Executor } from './executor';
import type { CallPorts, Try } from './ports';
import { isTransient } from './retry-policy';
import { RunningTask } from './running-task';

export interface AskOptions {
  readonly spec: AnsweringSpec;
  /** When the answer is needed by, in epoch milliseconds. */
  readonly deadline: number;
  /** The first choice's price where it is known already, or null for none. */
  readonly price?: Price | null;
  /** Told what each try cost, failures included. */
  onBill(bill: Bill): void;
}

/** An executor with one task. Returns its answer, or throws a NoAnswerError. */
export async function ask(
  request: ChatRequest,
  options: AskOptions,
  ports: CallPorts,
): Promise<{ reply: Completion; origin?: Origin }> {
  const { spec, deadline, onBill } = options;
  const totalMs = Math.max(1, Math.ceil(deadline - Date.now()));
  const running = new RunningTask(answerTask(callOf(request), spec));
  const unstarted = [running];
  let last: Try | undefined;
  let lastError: Failure | undefined;
  const source = {
    isDone: false,
    next: () => unstarted.pop(),
    onTry(_: unknown, tried: Try) {
      source.isDone = tried.next === 'done';
      last = tried;
      if (tried.outcome.failure?.status) lastError = tried.outcome.failure;
      if (tried.charge.bill) onBill(tried.charge.bill);
    },
  };
  const ending = await new Executor(
    source,
    {
      spec,
      // A model that hangs must leave time for those after it.
      timeoutMs: ({ hasFallback }) =>
        hasFallback ? Math.ceil(totalMs / ((spec.fallbacks?.length ?? 0) + 1)) : totalMs,
      quoter: new Quoter((call) => priceFor(call, options)),
      budget: new BudgetReservations({}, NOTHING),
      breaker: new Breaker(false, 0),
      maxInFlight: 1,
      immediateRetries: 0,
      pauseAt: deadline,
    },
    { ...ports, abandon: AbortSignal.any([AbortSignal.timeout(totalMs), ...(ports.abandon ? [ports.abandon] : [])]) },
  ).run();

  const { answer, failure } = source.isDone ? running.result : (last?.outcome ?? {});
  if (answer && last) return { reply: answer.completion, origin: originOf(spec, last.call, answer) };
  if (ending.kind === 'stopped') throw new UserError('The call was aborted', { code: 'aborted' });
  if (!failure || (isTransient(failure) && Date.now() >= deadline - 10)) {
    const cause = lastError ? `. The last error: ${lastError.summary}` : '';
    const summary = `No answer within ${Math.ceil(totalMs / 1000)} s; raise timeout or lower MaxTokens${cause}`;
    throw new NoAnswerError({ code: 'timed_out', summary });
  }
  if (ending.kind !== 'paused') throw new NoAnswerError(failure);
  const summary = `${failure.summary}. The next try, in ${ending.waitSeconds} s, would be past the timeout`;
  throw new NoAnswerError({ ...failure, summary });
}

function priceFor({ request, fallback }: Call, { spec, price }: AskOptions): Price | undefined {
  const pricing = fallback === undefined ? undefined : spec.fallbacks?.[fallback];
  if (pricing) return priceOf({ endpoint: pricing.endpoint ?? spec.endpoint, price: pricing.price }, request);
  return price === undefined ? priceOf({ endpoint: spec.endpoint }, request) : (price ?? undefined);
}
