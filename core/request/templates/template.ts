import { UserError } from '../../errors';
import { isObject, parseJson } from '../../json';
import { isTooDeep } from '../../json-depth';
import { fold } from '../spelling';
import type { AttachmentPart } from './attachments';
import { type ItemFields, itemFields } from './item-fields';
import { TemplateText, type Values } from './template-text';

const LIQUID_MARKUP = /\{[{%]/;

// Places in the properties, in their folded spelling.
const SCHEMA = /\.(jsonschema\.schema|function\.parameters)$/;
const SCHEMA_IN_EXTRA_BODY = /^extrabody.*\.(schema|parameters)$/;
const MESSAGE = /^messages\[\d+\]$/;
const MESSAGE_TEXT = /^messages(\[\d+\])?\.content((\[\d+\])?\.text)?$/;
const TEXT_PART = /^messages(\[\d+\])?\.content(\[\d+\])?$/;

interface Compiled {
  /** The strings in it that hold Liquid. */
  texts: TemplateText[];
  /** Whether a list that it renders takes its place in the list around it, item by item. */
  spreads?: boolean;
  render(values: Values, shared: Values): unknown;
}

/** A JSON value whose strings, at any depth, are Liquid templates. */
export class PromptTemplate {
  /** The root names that it reads: `user` for `{{ user.name }}`. */
  public readonly variables: string[];
  /** Those that it uses with no `default`, outside any condition that tests them. The others may be null. */
  public readonly requiredVariables: string[];
  /** Whether it reads no names, so that every row gives the same value. */
  public readonly isConstant: boolean;
  /** Whether a message's content may come out as parts with an `AttachmentPart` among them. */
  public readonly attaches: boolean;
  private readonly compiled: Compiled;

  /** `place` is the value's path in the properties, such as "messages", or else its name for errors. */
  public constructor(value: unknown, place: string) {
    this.compiled = compile(value, place);
    const { texts } = this.compiled;
    this.variables = [...new Set(texts.flatMap((text) => text.variables))];
    this.requiredVariables = [...new Set(texts.flatMap((text) => text.requiredVariables))];
    this.isConstant = this.variables.length === 0;
    this.attaches = texts.some((text) => text.attaches);
  }

  public itemFields(list: string): ItemFields {
    return itemFields(
      this.compiled.texts.map(({ nodes }) => nodes),
      list,
    );
  }

  /** A row's values win over the shared ones. Parts with no placeholder are the same objects every time. */
  public render(values: Values, shared: Values = {}): unknown {
    return this.compiled.render(values, shared);
  }
}

function compile(value: unknown, place: string): Compiled {
  let compiled: Compiled = { texts: [], render: () => value };
  if (isSchema(value, fold(place))) return compiled;
  if (typeof value === 'string' && LIQUID_MARKUP.test(value)) compiled = compileText(value, place);
  else if (typeof value === 'object' && value !== null) compiled = compileContainer(value as Values, place);
  if (compiled.texts.some((text) => text.variables.length > 0)) return compiled;
  const constant = compiled.render({}, {});
  return { ...compiled, render: () => constant };
}

/** JSON Schemas are data, whatever braces their descriptions hold. */
function isSchema(value: unknown, place: string): boolean {
  if (SCHEMA.test(place)) return true;
  return SCHEMA_IN_EXTRA_BODY.test(place) && isObject(value) && ('type' in value || 'properties' in value);
}

function compileText(source: string, place: string): Compiled {
  const text = new TemplateText(source, place);
  const texts = [text];
  if (text.attaches) {
    if (!MESSAGE_TEXT.test(fold(place)))
      throw new UserError(`${place} uses attach, which works only in a message's text. Move it there.`);
    return { texts, render: (values, shared) => contentOf(text.renderParts(values, shared)) };
  }
  if (MESSAGE.test(fold(place)))
    return { texts, spreads: true, render: (values, shared) => messagesOf(text.render(values, shared), place) };
  return { texts, render: (values, shared) => text.render(values, shared) };
}

function compileContainer(container: Values, place: string): Compiled {
  const changing = Object.entries(container)
    .map(([key, value]) => ({ key, part: compile(value, placeOf(container, key, place)) }))
    .filter(({ part }) => part.texts.length > 0);
  const texts = changing.flatMap(({ part }) => part.texts);
  if (texts.length === 0) return { texts, render: () => container };

  const render = (values: Values, shared: Values): Values => {
    const copy = (Array.isArray(container) ? [...container] : { ...container }) as Values;
    for (const { key, part } of changing) copy[key] = part.render(values, shared);
    return copy;
  };
  if (changing.some(({ part }) => part.spreads) && Array.isArray(container))
    return { texts, render: (values, shared) => Object.values(render(values, shared)).flat() };
  const attaching = changing.find(({ key, part }) => fold(key) === 'text' && part.texts.some((text) => text.attaches));
  if (attaching && TEXT_PART.test(fold(place)))
    return { texts, spreads: true, render: (values, shared) => splitPart(render(values, shared), attaching.key) };
  return { texts, render };
}

/** Text with no attachment stays text. Blank text between attachments is dropped, as some protocols refuse it. */
function contentOf(pieces: (string | AttachmentPart)[]): unknown {
  if (pieces.every((piece) => typeof piece === 'string')) return pieces.join('');
  return pieces
    .filter((piece) => typeof piece !== 'string' || /\S/.test(piece))
    .map((piece) => (typeof piece === 'string' ? { type: 'text', text: piece } : piece));
}

/** Turns a text part with attachments into several. Its other fields, such as a cache hint, go to the last. */
function splitPart(part: Values, textKey: string): unknown[] {
  const parts = part[textKey];
  if (!Array.isArray(parts)) return [part];
  const others = Object.entries(part).filter(([key]) => key !== textKey && fold(key) !== 'type');
  Object.assign(parts.at(-1), Object.fromEntries(others));
  return parts;
}

/** A placeholder in the list of messages stands for any number of them. */
function messagesOf(json: string, place: string): unknown[] {
  const messages = json.trim() === '' ? [] : [parseJson(json)].flat();
  if (messages.every(isObject) && !isTooDeep(messages)) return messages;
  throw new UserError(
    `${place} does not come to a list of messages. Give it JSON such as [{"role": "user", "content": "Hi"}], ` +
      'or for plain text write a message with a role and content.',
  );
}

function placeOf(container: object, key: string, place: string): string {
  if (Array.isArray(container)) return `${place}[${key}]`;
  return place === '' ? key : `${place}.${key}`;
}
