// Every CSV cell is text, and an empty one stands for null. These rules make a condition read the same in any format.
import { type Context, defaultOperators, type Operators, toValue } from 'liquidjs';

type Comparison = (left: unknown, right: unknown, context?: Context) => unknown;

const NUMBER = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;
const BOOLEAN = /^\s*(true|false)\s*$/i;

const standard = defaultOperators as Record<string, Comparison>;

export function isTrue(operand: unknown): boolean {
  const value = toValue(operand);
  if (typeof value === 'string') return !/^(false)?$/i.test(value.trim());
  return Array.isArray(value) ? value.length > 0 : value !== false && !isEmpty(value);
}

export function equals(left: unknown, right: unknown): unknown {
  return (isEmpty(left) && isEmpty(right)) || standard['==']?.(asTypeOf(right, left), asTypeOf(left, right));
}

export const operators = {
  ...defaultOperators,
  '==': equals,
  *'!='(left: unknown, right: unknown): Generator<unknown, boolean> {
    return !(yield equals(left, right));
  },
  '<': ordering('<'),
  '<=': ordering('<='),
  '>': ordering('>'),
  '>=': ordering('>='),
  not: (value: unknown) => !isTrue(value),
  and: (left: unknown, right: unknown) => isTrue(left) && isTrue(right),
  or: (left: unknown, right: unknown) => isTrue(left) || isTrue(right),
} as Operators;

function ordering(operator: string): Comparison {
  return (left, right) => {
    if (isEmpty(left) || isEmpty(right)) return false;
    const numbers = [asTypeOf(0, left), asTypeOf(0, right)];
    const [first, second] = numbers.every((each) => typeof each === 'number') ? numbers : [left, right];
    return standard[operator]?.(first, second);
  };
}

function isEmpty(operand: unknown): boolean {
  return (toValue(operand) ?? '') === '';
}

/** Beside a number or a boolean, text that spells one counts as one. */
function asTypeOf(other: unknown, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (typeof other === 'number' && NUMBER.test(value)) return Number(value);
  return typeof other === 'boolean' && BOOLEAN.test(value) ? isTrue(value) : value;
}
