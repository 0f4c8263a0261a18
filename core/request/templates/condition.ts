import { LiquidError, Tokenizer, TypeGuards, toValueSync, Value } from 'liquidjs';
import { messageOf, UserError } from '../../errors';
import { isTrue, operators } from './conditions';
import { boundedContext, liquid } from './liquid';
import { TemplateText, type Values } from './template-text';

const SYNTAX_HELP =
  'Write it like urgency >= 3 and team == "billing", with no braces or parentheses, ' +
  'and a name that has spaces or punctuation as ["first name"].';

/** What would stand in `{% if … %}`, as a test of rows. */
export class Condition {
  /** The root names that it reads. Any of them may be missing, and is then null. */
  public readonly variables: string[];
  private readonly value: Value;

  public constructor(
    source: string,
    private readonly place = 'where',
  ) {
    try {
      checkSyntax(source);
      this.value = new Value(source, liquid);
      this.variables = new TemplateText(`{% if ${source} %}{% endif %}`, place).variables;
    } catch (cause) {
      throw new UserError(`${place} is not a valid condition: ${messageOf(cause)}. ${SYNTAX_HELP}`, { cause });
    }
  }

  /** A row's values win over the shared ones. */
  public holds(values: Values, shared: Values = {}): boolean {
    try {
      return isTrue(toValueSync(this.value.value(boundedContext(values, shared), true)));
    } catch (cause) {
      if (!LiquidError.is(cause)) throw cause;
      throw new UserError(`${this.place} cannot be tested: ${cause.message}. Correct the condition or its values.`);
    }
  }
}

/** Liquid gives a result for `a b` and `a >=`, and ignores what follows a comma, so a slip would pick the wrong rows. */
function checkSyntax(source: string): void {
  const tokenizer = new Tokenizer(source, operators);
  const kinds = [...tokenizer.readExpressionTokens()].map((token) =>
    !TypeGuards.isOperatorToken(token) ? 'value' : token.operator === 'not' ? 'not' : 'operator',
  );
  const rest = tokenizer.remaining().trim();
  if (rest) throw new Error(`it cannot be read from ${JSON.stringify(rest)} on`);
  if (!/^(not )*value( operator (not )*value)*$/.test(kinds.join(' ')))
    throw new Error('it lacks a value, or an operator between two values');
}
