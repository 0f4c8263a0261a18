import { UserError } from '../../errors';
import type { EndpointSpec } from '../../providers/endpoints/spec';
import { NOTHING } from '../../providers/prices/spend';
import type { Decoded } from '../../providers/protocols/protocol';
import { type Failure, NoAnswerError } from '../../providers/replies/failures';
import type { Task } from '../tasks/task';
import { Breaker } from './breaker';
import { BudgetReservations } from './budget';
import type { Quoter } from './charges';
import { Executor } from './executor';
import type { CallPorts, Try } from './ports';
import { isTransient } from './retry-policy';
import { RunningTask } from './running-task';

export interface AskOptions {
  readonly endpoint: EndpointSpec;
  /** When the answer is needed by, in epoch milliseconds. */
  readonly deadline: number;
  readonly quote: Quoter;
  /** Told of every try, so that failures can be billed too. */
  onTry(tried: Try): void;
}

/** An executor with one task. Returns its answer, or throws a NoAnswerError. */
export async function ask(task: Task, options: AskOptions, ports: CallPorts): Promise<Decoded> {
  const { endpoint, deadline, quote, onTry } = options;
  const timeoutMs = Math.max(1, Math.ceil(deadline - Date.now()));
  const running = new RunningTask(task);
  const unstarted = [running];
  let lastFailure: Failure | undefined;
  const source = {
    isDone: false,
    next: () => unstarted.pop(),
    onTry(_: unknown, tried: Try) {
      source.isDone = tried.next === 'done';
      lastFailure = tried.outcome.failure;
      onTry(tried);
    },
  };
  const abandon = AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(ports.abandon ? [ports.abandon] : [])]);
  const limits = { budget: new BudgetReservations({}, NOTHING), breaker: new Breaker(false, 0), maxInFlight: 1 };
  const ending = await new Executor(
    source,
    { endpoint, timeoutMs, quote, ...limits, immediateRetries: 0, pauseAt: deadline },
    { ...ports, abandon },
  ).run();

  if (ending.kind === 'done' && running.result.answer) return running.result.answer;
  if (ending.kind === 'stopped') throw new UserError('The call was aborted', { code: 'aborted' });
  if (ending.kind === 'failure') throw new NoAnswerError(ending.failure);
  const failure = source.isDone ? running.result.failure : lastFailure;
  if (!failure || (isTransient(failure) && Date.now() >= deadline - 10)) {
    const summary = `No answer within ${Math.ceil(timeoutMs / 1000)} s; raise timeout or lower MaxTokens`;
    throw new NoAnswerError({ code: 'timed_out', summary });
  }
  if (ending.kind !== 'paused') throw new NoAnswerError(failure);
  const summary = `${failure.summary}. The next try, in ${ending.waitSeconds} s, would be past the timeout`;
  throw new NoAnswerError({ ...failure, summary });
}
