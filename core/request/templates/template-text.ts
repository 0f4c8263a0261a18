import { LiquidError, Output, type Template, TypeGuards, toValueSync, UndefinedVariableError } from 'liquidjs';
import { listNames } from '../../datasets/columns';
import { LIMITS } from '../../datasets/limits';
import { messageOf, UserError } from '../../errors';
import { liquid, textOf } from './liquid';

export type Values = Record<string, unknown>;

/** Text as it stands, or the name of a value to put in. */
type PlainPart = string | { name: string };

const SYNTAX_HELP =
  'Write a name that has spaces or punctuation as {{ ["first name"] }}, ' +
  'and put text that is not a template between {% raw %} and {% endraw %}.';

/** One string of Liquid. */
export class TemplateText {
  public readonly variables: string[];
  private readonly nodes: Template[];
  /** Set when the template has only text and bare `{{ name }}` placeholders, which need no interpreter. */
  private readonly plainParts: PlainPart[] | undefined;

  public constructor(
    source: string,
    private readonly place: string,
  ) {
    try {
      this.nodes = liquid.parse(source);
      checkPlaceholders(this.nodes);
      this.variables = liquid.globalVariablesSync(this.nodes, { partials: false });
    } catch (cause) {
      throw new UserError(`${place} is not a valid template: ${messageOf(cause)}. ${SYNTAX_HELP}`, { cause });
    }
    const parts = this.nodes.map(plainPart);
    this.plainParts = parts.every((part) => part !== undefined) ? parts : undefined;
  }

  public render(values: Values, shared: Values): string {
    const text = this.plainParts ? this.fill(this.plainParts, values, shared) : this.interpret(values, shared);
    if (text.length <= LIMITS.renderedCharacters) return text;
    const limit = LIMITS.renderedCharacters.toLocaleString('en-US');
    throw new UserError(`${this.place} comes to more than ${limit} characters. Shorten the template or its values.`);
  }

  private fill(parts: PlainPart[], values: Values, shared: Values): string {
    let text = '';
    for (const part of parts) {
      if (typeof part === 'string') text += part;
      else if (Object.hasOwn(values, part.name)) text += textOf(values[part.name]);
      else if (Object.hasOwn(shared, part.name)) text += textOf(shared[part.name]);
      else throw this.unknownPlaceholder(`undefined variable: ${part.name}`, values, shared);
    }
    return text;
  }

  private interpret(values: Values, shared: Values): string {
    try {
      return liquid.renderSync(this.nodes, values, { globals: shared });
    } catch (cause) {
      if (cause instanceof UndefinedVariableError) throw this.unknownPlaceholder(cause.message, values, shared);
      if (!LiquidError.is(cause)) throw cause;
      throw new UserError(`${this.place} cannot be filled in: ${cause.message}. Correct the template or its values.`);
    }
  }

  private unknownPlaceholder(error: string, values: Values, shared: Values): UserError {
    const known = listNames(Object.keys({ ...values, ...shared })) || 'none';
    return new UserError(
      `${this.place} has an ${error}. The known names are: ${known}. ` +
        `A field that some objects lack needs a fallback, as in {{ user.plan | default: "none" }}. ${SYNTAX_HELP}`,
    );
  }
}

/** Liquid would quietly take `{{ first name }}` for one of its words, and the column in `{{ 2024 }}` for a number. */
function checkPlaceholders(nodes: Template[]): void {
  for (const node of nodes) {
    if (node.children) checkPlaceholders(toValueSync(node.children(false, true)));
    if (node instanceof Output) {
      const tokens = node.value.initial.postfix;
      const looseWords = tokens.length > 1 && !tokens.some(TypeGuards.isOperatorToken);
      const bareLiteral = tokens.every((token) => TypeGuards.isNumberToken(token) || TypeGuards.isLiteralToken(token));
      if (looseWords || (bareLiteral && !hasFilters(node))) throw new Error(`${node.token.getText()} names no value`);
    }
  }
}

function plainPart(node: Template): PlainPart | undefined {
  if (TypeGuards.isHTMLToken(node.token)) return node.token.getContent();
  if (!(node instanceof Output) || hasFilters(node)) return undefined;
  const [token, ...otherTokens] = node.value.initial.postfix;
  if (otherTokens.length > 0 || !TypeGuards.isPropertyAccessToken(token) || token.variable) return undefined;
  const [name, ...fields] = token.props;
  const isName = TypeGuards.isWordToken(name) || TypeGuards.isQuotedToken(name);
  return isName && fields.length === 0 ? { name: name.content } : undefined;
}

/** Liquid adds `textOf` to every placeholder as its last filter. */
function hasFilters(output: Output): boolean {
  return output.value.filters.length > 1;
}
