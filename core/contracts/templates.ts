import type { JsonObject } from '../json';
import { PromptTemplate } from '../request/templates/template';
import type { RunSpec } from './run';

/** Matches text that a row or a variable fills in. */
export const PLACEHOLDER = /\{[{%]/;

export interface Templates {
  readonly properties: PromptTemplate;
  readonly expectations: PromptTemplate;
  /** The names that the templates, the id and the carried columns read, and that no variable supplies. */
  readonly columns: string[];
}

export function templatesOf(
  { properties = {}, gate, idColumn, carry = [] }: Pick<RunSpec, 'properties' | 'gate' | 'idColumn' | 'carry'>,
  variables: JsonObject = {},
): Templates {
  const templates = {
    properties: new PromptTemplate(properties, ''),
    expectations: new PromptTemplate(gate?.expectations ?? [], 'expect'),
  };
  const read = [...templates.properties.variables, ...templates.expectations.variables];
  const columns = [
    ...read.filter((name) => !Object.hasOwn(variables, name)),
    ...(idColumn ? [idColumn] : []),
    ...carry,
  ];
  return { ...templates, columns: [...new Set(columns)] };
}
