import type { Outcome } from '../../providers/client';
import type { FailureCode } from '../../providers/replies/failures';
import type { FailedTry } from '../../storage/lines';
import type { Call, Task } from '../tasks/task';
import { isPostponed, type RetryConditions, shouldRetry } from './retry-policy';

/**
 * What follows a try: the same call again, the task's next call, or nothing.
 * After `postpone` the same call is made again too, but the try is not held against it.
 */
export type Next = 'retry' | 'postpone' | 'call' | 'done';

/** A task under way. Live calls and a provider's batches both move it on, so both follow one retry policy. */
export class RunningTask<Result = Outcome> {
  /** Failed tries of the present call. */
  public tries = 0;
  /** How it failed in an earlier run. The same again says nothing about the endpoint. */
  public failedBefore?: FailureCode;
  private step: IteratorResult<Call, Result>;

  public constructor(private readonly task: Task<Result>) {
    this.step = task.next();
  }

  public get isDone(): boolean {
    return this.step.done === true;
  }

  /** Until it is done. */
  public get call(): Call {
    return this.step.value as Call;
  }

  /** Once it is done. */
  public get result(): Result {
    return this.step.value as Result;
  }

  /** Takes the outcome of a try at the present call. */
  public accept(outcome: Outcome, conditions: RetryConditions): Next {
    const { failure } = outcome;
    if (failure && isPostponed(failure, this.call)) return 'postpone';
    if (failure && shouldRetry(failure, ++this.tries, this.call, conditions)) return 'retry';
    return this.endCall(outcome);
  }

  /** Goes through the tries that an earlier worker stored. */
  public replay(history: readonly FailedTry[]): void {
    for (const { failure, reply, next } of history) {
      if (next === 'retry') this.tries++;
      else
        this.endCall({
          headers: {},
          failure,
          reply: reply ? { text: reply, completion: JSON.parse(reply) } : undefined,
        });
    }
  }

  /** Takes the outcome with which the present call has ended, whatever retries it had. */
  public endCall(outcome: Outcome): Next {
    this.tries = 0;
    this.step = this.task.next(outcome);
    return this.step.done ? 'done' : 'call';
  }
}
