import { messageOf, UserError } from '../errors';
import { type ExpectationSpec, patternOf } from './expectations';

/** Refuses an expectation that cannot be judged or can never hold. Text that matches `deferred` is known only later. */
export function checkExpectation(expectation: ExpectationSpec, deferred?: RegExp): void {
  if (deferred?.test(JSON.stringify(expectation))) return;
  if (expectation.kind === 'oneOf' && expectation.values.length === 0) {
    throw new UserError(`${expectation.field} may be one of no values; list some`);
  }
  if (expectation.kind === 'between') {
    const { field, min, max } = expectation;
    if ((min === undefined && max === undefined) || Number(min) > Number(max)) {
      throw new UserError(`the range of ${field} is empty or has no bound; give min, max or both, with min the lower`);
    }
  }
  if ((expectation.kind === 'contains' || expectation.kind === 'matches') && expectation.text === '') {
    throw new UserError(
      `the expectation "${expectation.kind}" has empty text, which every answer would meet; give it some`,
    );
  }
  if (expectation.kind === 'equals' && expectation.text.trim() === '') {
    throw new UserError('the expectation "equals" has empty text, which no answer would meet; give it some');
  }
  try {
    if (expectation.kind === 'matches') patternOf(expectation);
  } catch (error) {
    throw new UserError(`${messageOf(error)}; write a JavaScript regular expression, without slashes`);
  }
}
