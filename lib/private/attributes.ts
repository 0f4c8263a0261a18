import { hash } from 'node:crypto';
import type { Attribute } from '../../core/contracts/completion';
import { slotsIn } from '../../core/contracts/slots';
import { UserError } from '../../core/errors';
import { isObject, type JsonObject } from '../../core/json';
import { stepsOf } from '../../core/providers/replies/fields';
import { answerSchema } from '../../core/request/json-schemas';
import type { ChatRequest } from '../../core/request/schema';
import { nearest, pascalCase } from '../../core/request/spelling';
import { toolName } from '../../core/request/tools';
import { describeAttribute } from '../../core/results/attributes';

/** An attribute's name in the reply. Templates hold these names, so they must not change. */
export function attributeName(attribute: Attribute): string {
  const description = describeAttribute(attribute);
  if (description === attribute.of) return attribute.of === 'verdict' ? 'VerdictStatus' : pascalCase(description);
  const readable = pascalCase(description.replace(/[^A-Za-z0-9]+/g, '_').replace(/_$/, ''));
  return `${readable.slice(0, 40)}${hash('sha256', description).slice(0, 6)}`;
}

/** Refuses an attribute that no answer to this request can have, before the request is paid for. */
export function checkAttribute(attribute: Attribute, request: ChatRequest): void {
  const { n = 1, tools = [] } = request;
  const choice = ('choice' in attribute && attribute.choice) || 0;
  if (typeof n === 'number' && !(Number.isInteger(choice) && choice >= 0 && choice < n)) {
    throw new UserError(`choice(${choice}) does not exist, as N is ${n}; choices count from 0`);
  }
  if (attribute.of === 'field' && tools.length === 0) checkField(attribute.path, answerSchema(request)[0]?.schema);
  if (attribute.of !== 'toolArguments' || slotsIn(tools).length > 0) return;
  const tool = tools.find((declared) => toolName(declared) === attribute.tool);
  if (!tool)
    throw new UserError(`${attribute.tool} is not among the tools; ${suggest(attribute.tool, tools.map(toolName))}`);
  if (attribute.path && tool.type === 'function') checkField(attribute.path, tool.function.parameters);
}

function checkField(path: string, schema: JsonObject | undefined): void {
  if (!isObject(schema?.properties) || schema.additionalProperties || slotsIn(schema).length > 0) return;
  if (['anyOf', 'oneOf', 'allOf', 'patternProperties'].some((keyword) => keyword in schema)) return;
  const names = Object.keys(schema.properties);
  const [first = ''] = stepsOf(path);
  if (!names.includes(path) && !names.includes(first)) {
    throw new UserError(`the schema has no field ${first}; ${suggest(first, names)}`);
  }
}

function suggest(typed: string, known: string[]): string {
  if (known.length === 0) return 'declare it';
  const closest = nearest(typed, known);
  return closest ? `did you mean ${closest}?` : `use one of ${known.join(', ')}`;
}
