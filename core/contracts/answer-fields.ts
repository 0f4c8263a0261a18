import { UserError } from '../errors';
import type { ExpectationSpec } from '../gates/expectations';
import { isObject } from '../json';
import { stepsOf } from '../providers/replies/fields';
import { answerSchema } from '../request/json-schemas';
import type { ChatRequest } from '../request/schema';
import { nearest } from '../request/spelling';
import { toolName } from '../request/tools';
import type { Attribute } from './completion';
import { slotsIn } from './slots';

/** Refuses an expectation of a field or a tool that the request lacks. Text that matches `deferred` is known only later. */
export function checkExpected(expectation: ExpectationSpec, request: ChatRequest, deferred?: RegExp): void {
  const attribute: Attribute | undefined =
    'field' in expectation
      ? { of: 'field', path: expectation.field }
      : expectation.kind === 'calledTool'
        ? { of: 'toolArguments', tool: expectation.tool }
        : undefined;
  if (attribute && !deferred?.test(JSON.stringify(attribute))) checkAttribute(attribute, request);
}

/** Refuses an attribute that no answer to this request can have, before the request is paid for. */
export function checkAttribute(attribute: Attribute, request: ChatRequest): void {
  const { n = 1, tools = [] } = request;
  const choice = ('choice' in attribute && attribute.choice) || 0;
  if (typeof n === 'number' && !(Number.isInteger(choice) && choice >= 0 && choice < n)) {
    throw new UserError(`choice(${choice}) does not exist, as N is ${n}; choices count from 0`);
  }
  if (attribute.of === 'field' && tools.length === 0) checkField(attribute.path, answerSchema(request)[0]?.schema);
  if (attribute.of !== 'toolArguments' || !Array.isArray(tools) || slotsIn(tools).length > 0) return;
  const tool = tools.find((declared) => toolName(declared) === attribute.tool);
  if (!tool)
    throw new UserError(`${attribute.tool} is not among the tools; ${suggest(attribute.tool, tools.map(toolName))}`);
  if (attribute.path && tool.type === 'function') checkField(attribute.path, tool.function.parameters);
}

function checkField(path: string, root: unknown): void {
  if (slotsIn(root).length > 0) return;
  let schema = root;
  for (const step of stepsOf(path)) {
    if (isObject(schema) && schema.type === 'array' && /^\d+$/.test(step)) {
      schema = schema.items;
      continue;
    }
    if (!isObject(schema) || !isObject(schema.properties) || schema.additionalProperties) return;
    const { properties, anyOf, oneOf, allOf, patternProperties } = schema;
    const names = Object.keys(properties);
    if ((anyOf ?? oneOf ?? allOf ?? patternProperties) || names.includes(path)) return;
    if (!names.includes(step)) throw new UserError(`the schema has no field ${step}; ${suggest(step, names)}`);
    schema = properties[step];
  }
}

function suggest(typed: string, known: string[]): string {
  if (known.length === 0) return 'declare it';
  const closest = nearest(typed, known);
  return closest ? `did you mean ${closest}?` : `use one of ${known.join(', ')}`;
}
