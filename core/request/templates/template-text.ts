import { LiquidError, Output, type Template, TypeGuards, toValueSync, UndefinedVariableError } from 'liquidjs';
import { messageOf, UserError } from '../../errors';
import { inFull, listNames } from '../../json';
import { allNodes, attaches, checkPlaceholder, hasFilters, namesUsedBare } from './analysis';
import { AttachmentPart } from './attachments';
import { applyConditionRules, boundedContext, liquid, RENDER_LIMITS, textOf } from './liquid';

export type Values = Record<string, unknown>;

/** Text as it stands, or the name of a value to put in. */
type PlainPart = string | { name: string };

const SYNTAX_HELP =
  'Write a name that has spaces or punctuation as {{ ["first name"] }}, ' +
  'and put text that is not a template between {% raw %} and {% endraw %}.';

/** One string of Liquid. */
export class TemplateText {
  public readonly variables: string[];
  public readonly requiredVariables: string[];
  public readonly attaches: boolean;
  public readonly nodes: Template[];
  /** Set when the template has only text and bare `{{ name }}` placeholders, which need no interpreter. */
  private readonly plainParts: PlainPart[] | undefined;

  public constructor(
    source: string,
    private readonly place: string,
  ) {
    try {
      this.nodes = liquid.parse(source);
      const nodes = allNodes(this.nodes);
      nodes.forEach(checkPlaceholder);
      this.attaches = nodes.filter(attaches).length > 0;
      this.variables = liquid.globalVariablesSync(this.nodes, { partials: false });
      const bare = namesUsedBare(this.nodes);
      this.requiredVariables = this.variables.filter((name) => bare.includes(name));
      nodes.forEach(applyConditionRules);
    } catch (cause) {
      throw new UserError(`${place} is not a valid template: ${messageOf(cause)}. ${SYNTAX_HELP}`, { cause });
    }
    const parts = this.nodes.map(plainPart);
    this.plainParts = parts.every((part) => part !== undefined) ? parts : undefined;
  }

  public render(values: Values, shared: Values): string {
    return this.renderParts(values, shared)[0] as string;
  }

  /** The text, cut where `attach` was used. It starts and ends with a string. */
  public renderParts(values: Values, shared: Values): (string | AttachmentPart)[] {
    let parts: (string | AttachmentPart)[];
    try {
      parts = this.plainParts ? [this.fill(this.plainParts, values, shared)] : this.interpret(values, shared);
    } catch (cause) {
      if (cause instanceof UndefinedVariableError || cause instanceof ReferenceError)
        throw this.unknownPlaceholder(cause.message, values, shared);
      if (!(LiquidError.is(cause) || cause instanceof UserError)) throw cause;
      throw new UserError(`${this.place} cannot be filled in: ${cause.message}. Correct the template or its values.`);
    }
    const length = parts.reduce((sum, part) => sum + (typeof part === 'string' ? part.length : 0), 0);
    if (length <= RENDER_LIMITS.characters) return parts;
    const limit = inFull(RENDER_LIMITS.characters);
    throw new UserError(`${this.place} comes to more than ${limit} characters. Shorten the template or its values.`);
  }

  private fill(parts: PlainPart[], values: Values, shared: Values): string {
    let text = '';
    for (const part of parts) {
      if (typeof part === 'string') text += part;
      else if (Object.hasOwn(values, part.name)) text += textOf(values[part.name]);
      else if (Object.hasOwn(shared, part.name)) text += textOf(shared[part.name]);
      else throw new ReferenceError(`undefined variable: ${part.name}`);
    }
    return text;
  }

  /** Attachments reach the output as objects, so no text can stand for one. */
  private interpret(values: Values, shared: Values): (string | AttachmentPart)[] {
    const parts: (string | AttachmentPart)[] = [];
    const output = {
      buffer: '',
      write(value: unknown): void {
        for (const each of Array.isArray(value) ? value : [value]) {
          if (each instanceof AttachmentPart) {
            parts.push(this.buffer, each);
            this.buffer = '';
          } else {
            this.buffer += textOf(each);
          }
        }
      },
    };
    toValueSync(liquid.renderer.renderTemplates(this.nodes, boundedContext(values, shared), output));
    return [...parts, output.buffer];
  }

  private unknownPlaceholder(reason: string, values: Values, shared: Values): UserError {
    const known = listNames(Object.keys({ ...values, ...shared })) || 'none';
    return new UserError(
      `${this.place} has an ${reason}. The known names are: ${known}. ` +
        `A field that some objects lack needs a fallback, as in {{ user.plan | default: "none" }}. ${SYNTAX_HELP}`,
    );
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
