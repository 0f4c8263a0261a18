import { UserError } from '../errors';
import { type JsonObject, listNames } from '../json';
import { Condition } from '../request/templates/condition';
import type { ItemFields } from '../request/templates/item-fields';
import { PromptTemplate } from '../request/templates/template';
import type { RunSpec } from './run';

/** Matches text that a row or a variable fills in. */
export const PLACEHOLDER = /\{[{%]/;

export const ALL_COLUMNS = '*';

/** The column that holds a group's members. */
export const MEMBERS = 'rows';

/** How other template languages write a placeholder. */
const OTHER_PLACEHOLDER = /(?<!\{)\$?\{ ?(\w+) ?\}|%\((\w+)\)s/;

export interface Templates {
  readonly properties: PromptTemplate;
  readonly expectations: PromptTemplate;
  readonly where?: Condition;
  /** The names that a row of the run must have, as no variable supplies them. */
  readonly columns: string[];
  /** Those of them that a JSON row may lack. */
  readonly nullableColumns: string[];
  /** Those of them that the properties read. */
  readonly promptColumns: string[];
  /** The same two for the dataset's own rows, which differ where they are grouped. */
  readonly dataset: Pick<Templates, 'columns' | 'nullableColumns'>;
  /** What the templates read of a group's members. */
  readonly members?: ItemFields;
}

type TemplateSpec = Pick<RunSpec, 'properties' | 'gate' | 'idColumn' | 'carry' | 'where' | 'groupBy'>;

export function templatesOf(spec: TemplateSpec, variables: JsonObject = {}): Templates {
  const { properties = {}, gate, idColumn, groupBy } = spec;
  const [prompt, expectations] = [
    new PromptTemplate(properties, ''),
    new PromptTemplate(gate?.expectations ?? [], 'expect'),
  ];
  const where = spec.where === undefined ? undefined : new Condition(spec.where);
  const inRows = (names: string[]): string[] => names.filter((name) => !Object.hasOwn(variables, name));
  const columnsOf = (names: string[], required: string[]): Templates['dataset'] => {
    const columns = [...new Set(names)];
    return { columns, nullableColumns: columns.filter((name) => !required.includes(name)) };
  };
  const ids = idColumn ? [idColumn] : [];
  const tested = inRows(where?.variables ?? []);
  const read = inRows([...prompt.variables, ...expectations.variables]);
  const carried = carriedColumns(spec).filter((name) => name !== ALL_COLUMNS);
  const required = inRows([...prompt.requiredVariables, ...expectations.requiredVariables]);
  const common = { properties: prompt, expectations, where, promptColumns: inRows(prompt.variables) };
  if (!groupBy) {
    const dataset = columnsOf([...read, ...ids, ...carried, ...tested], [...required, ...ids]);
    return { ...common, ...dataset, dataset };
  }
  checkGrouping(spec, groupBy, [...read, ...carried]);
  return {
    ...common,
    ...columnsOf([...read, ...carried], required),
    dataset: columnsOf([...groupBy, ...ids, ...tested], ids),
    members: new PromptTemplate({ ...properties, gate: gate?.expectations }, '').itemFields(MEMBERS),
  };
}

/** A group's key is always carried. */
export function carriedColumns({ carry = [], groupBy = [] }: Pick<RunSpec, 'carry' | 'groupBy'>): string[] {
  return [...new Set([...groupBy, ...carry])];
}

function checkGrouping({ properties }: TemplateSpec, groupBy: string[], names: string[]): void {
  if (!properties) throw new UserError('Rows that are whole requests cannot be grouped; add --properties or --prompt');
  if (groupBy.length === 0 || groupBy.includes(MEMBERS))
    throw new UserError(`groupBy (--group-by) needs one column or more, and none may be named ${MEMBERS}`);
  const stray = names.find((name) => name !== MEMBERS && !groupBy.includes(name));
  if (stray === undefined) return;
  throw new UserError(
    `A group has only ${listNames([...groupBy, MEMBERS])}, and no ${JSON.stringify(stray)}. Group by that column too, ` +
      `or read it from each member: {% for row in ${MEMBERS} %}{{ row.${stray} }}{% endfor %}.`,
  );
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
