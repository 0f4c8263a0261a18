import { TemplateText, type Values } from './template-text';

/** JSON Schemas are data, whatever braces their descriptions hold. */
const SCHEMA_KEY = /^(schema|parameters)$/i;
const LIQUID_MARKUP = /\{[{%]/;

interface Compiled {
  variables: string[];
  render(values: Values, shared: Values): unknown;
}

/** A JSON value whose strings, at any depth, are Liquid templates. */
export class PromptTemplate {
  /** The root names that it reads: `user` for `{{ user.name }}`. */
  public readonly variables: string[];
  /** Whether it reads no names, so that every row gives the same value. */
  public readonly isConstant: boolean;
  private readonly compiled: Compiled;

  /** `place` names the value in errors, such as "messages". */
  public constructor(value: unknown, place: string) {
    this.compiled = compile(value, place);
    this.variables = [...new Set(this.compiled.variables)];
    this.isConstant = this.variables.length === 0;
  }

  /** A row's values win over the shared ones. Parts with no placeholder are the same objects every time. */
  public render(values: Values, shared: Values = {}): unknown {
    return this.compiled.render(values, shared);
  }
}

function compile(value: unknown, place: string): Compiled {
  if (typeof value === 'string' && LIQUID_MARKUP.test(value)) {
    const text = new TemplateText(value, place);
    return text.variables.length > 0 ? text : constant(text.render({}, {}));
  }
  if (typeof value !== 'object' || value === null) return constant(value);
  return compileContainer(value as Values, place);
}

function compileContainer(container: Values, place: string): Compiled {
  const changing = Object.entries(container)
    .filter(([key]) => !SCHEMA_KEY.test(key))
    .map(([key, value]) => ({ key, part: compile(value, placeOf(container, key, place)) }))
    .filter(({ key, part }) => part.variables.length > 0 || part.render({}, {}) !== container[key]);
  if (changing.length === 0) return constant(container);

  const variables = changing.flatMap(({ part }) => part.variables);
  const render = (values: Values, shared: Values) => {
    const copy = (Array.isArray(container) ? [...container] : { ...container }) as Values;
    for (const { key, part } of changing) copy[key] = part.render(values, shared);
    return copy;
  };
  return variables.length > 0 ? { variables, render } : constant(render({}, {}));
}

function placeOf(container: object, key: string, place: string): string {
  if (Array.isArray(container)) return `${place}[${key}]`;
  return place === '' ? key : `${place}.${key}`;
}

function constant(value: unknown): Compiled {
  return { variables: [], render: () => value };
}
