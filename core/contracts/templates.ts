import { UserError } from '../errors';
import type { JsonObject } from '../json';
import { PromptTemplate } from '../request/templates/template';
import type { RunSpec } from './run';

/** Matches text that a row or a variable fills in. */
export const PLACEHOLDER = /\{[{%]/;

export const ALL_COLUMNS = '*';

/** How other template languages write a placeholder. */
const OTHER_PLACEHOLDER = /(?<!\{)\$?\{ ?(\w+) ?\}|%\((\w+)\)s/;

export interface Templates {
  readonly properties: PromptTemplate;
  readonly expectations: PromptTemplate;
  /** The names that the templates, the id and the carried columns read, and that no variable supplies. */
  readonly columns: string[];
  /** Those of them that a JSON row may lack. */
  readonly nullableColumns: string[];
  /** Those of them that the properties read. */
  readonly promptColumns: string[];
}

export function templatesOf(
  { properties = {}, gate, idColumn, carry = [] }: Pick<RunSpec, 'properties' | 'gate' | 'idColumn' | 'carry'>,
  variables: JsonObject = {},
): Templates {
  const templates = {
    properties: new PromptTemplate(properties, ''),
    expectations: new PromptTemplate(gate?.expectations ?? [], 'expect'),
  };
  const inRows = (names: string[]): string[] => names.filter((name) => !Object.hasOwn(variables, name));
  const { properties: prompt, expectations } = templates;
  const ids = idColumn ? [idColumn] : [];
  const carried = carry.filter((name) => name !== ALL_COLUMNS);
  const columns = [...new Set([...inRows([...prompt.variables, ...expectations.variables]), ...ids, ...carried])];
  const required = [...inRows([...prompt.requiredVariables, ...expectations.requiredVariables]), ...ids];
  const nullableColumns = columns.filter((name) => !required.includes(name));
  return { ...templates, columns, nullableColumns, promptColumns: inRows(prompt.variables) };
}

/** Such a prompt would be paid for once per row, and is nearly always a placeholder that is written wrongly. */
export function checkReadsRows(properties: JsonObject, { promptColumns }: Templates): void {
  if (promptColumns.length > 0) return;
  const [written, ...names] = OTHER_PLACEHOLDER.exec(JSON.stringify(properties)) ?? [];
  const fix = written
    ? `Write ${written} as {{ ${names.join('')} }}`
    : 'Put a column in it, as in {{ text }}, under a name that no variable has';
  throw new UserError(`The prompt reads nothing from its rows, so all would ask the same. ${fix}.`);
}
