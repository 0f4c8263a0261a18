import { parseAnswerJson } from '../../json-digits';
import type { Choice } from './answer';

/** The JSON in an answer: its content, or else the arguments of its first tool call. */
export function jsonOf({ content, toolCalls }: Choice): unknown {
  return parseAnswerJson(content) ?? toolCalls[0]?.arguments;
}

/** The steps of a path such as `risks[0].level`. */
export function stepsOf(path: string): string[] {
  return path.split(/[.[\]]+/).filter(Boolean);
}

/** Undefined where the field is missing. A key that itself holds a dot wins over a nested one. */
export function fieldAt(root: unknown, path: string): unknown {
  const whole = childOf(root, path);
  if (whole !== undefined) return whole;
  // A key further down may hold a dot too.
  for (let dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
    const child = childOf(root, path.slice(0, dot));
    const value = child === undefined ? child : fieldAt(child, path.slice(dot + 1));
    if (value !== undefined) return value;
  }
  return stepsOf(path).reduce(childOf, root);
}

function childOf(parent: unknown, key: string): unknown {
  return typeof parent === 'object' && parent !== null && Object.hasOwn(parent, key)
    ? Reflect.get(parent, key)
    : undefined;
}

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** For people: the content, then each tool call as `name(arguments)`. */
export function choiceAsText({ content, toolCalls }: Choice): string {
  const calls = toolCalls.map((call) => `${call.name}(${asText(call.arguments)})`);
  return [content, ...calls].filter(Boolean).join('\n');
}
