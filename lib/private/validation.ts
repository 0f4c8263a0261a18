import { type Duration, Token } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { UserError } from '../../core/errors';

/** A mistake in how a construct of this library is declared or used. */
class ChatCompletionsError extends Error {
  public override readonly name = 'ChatCompletionsError';

  public constructor(
    public readonly constructPath: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(`${constructPath}: ${message}`, options);
  }
}

/** Runs `check`, and puts the construct's path before the message of any `UserError` that it throws. */
export function withConstructPath<Result>(construct: IConstruct, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    // By name, as a value such as a Dataset may come from another copy of this package.
    const { name, message } = error as Error;
    throw name === 'UserError' ? new ChatCompletionsError(construct.node.path, message, { cause: error }) : error;
  }
}

export function validationError(construct: IConstruct, message: string): Error {
  return new ChatCompletionsError(construct.node.path, message);
}

/** Returns the value, unless it is known and out of range. */
export function numberInRange<Value extends number | undefined>(
  name: string,
  value: Value,
  min: number,
  max?: number,
): Value {
  if (value === undefined || Token.isUnresolved(value)) return value;
  if (Number.isFinite(value) && value >= min && value <= (max ?? value)) return value;
  throw new UserError(`${name} is ${value}; use a number from ${min}${max === undefined ? '' : ` to ${max}`}`);
}

export function wholeNumberInRange<Value extends number | undefined>(
  name: string,
  value: Value,
  min: number,
  max: number,
): Value {
  if (value !== undefined && !Number.isInteger(value) && !Token.isUnresolved(value))
    throw new UserError(`${name} is ${value}; use a whole number`);
  return numberInRange(name, value, min, max);
}

export function secondsInRange(name: string, duration: Duration, min: Duration, max?: Duration): number {
  const seconds = duration.isUnresolved() ? Number.NaN : Math.ceil(duration.toSeconds({ integral: false }));
  if (seconds >= min.toSeconds() && seconds <= (max?.toSeconds() ?? seconds)) return seconds;
  const range = max ? `${min.toHumanString()} to ${max.toHumanString()}` : `${min.toHumanString()} or more`;
  throw new UserError(`${name} is ${duration.toHumanString()}; use ${range}`);
}
