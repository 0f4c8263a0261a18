import type { RunSpec } from '../contracts/run';
import { ALL_COLUMNS, carriedColumns } from '../contracts/templates';
import type { JsonObject } from '../json';
import { answerSchema } from '../request/json-schemas';
import type { ChatRequest } from '../request/schema';
import { newPreparedRun, type ResultShape } from '../storage/records/prepared';
import { commonType, typeOfSchema } from './column-types';

const MAX_FIELDS = 200;

/** Adds the columns that a request's answer needs. Rows from templates all have the same schema. */
export function addToShape(shape: ResultShape, request: ChatRequest, isFromTemplate: boolean): void {
  shape.tools ||= request.tools !== undefined;
  shape.choices = Math.max(shape.choices, request.n ?? 1);
  if (request.logprobs) shape.logprobs = true;
  if ((request.response_format?.type ?? 'text') === 'text') return;
  shape.json = true;
  const schema = answerSchema(request)[0]?.schema ?? {};
  shape.fieldTypes ??= [];
  for (const [field, part] of Object.entries(schema.properties ?? {})) {
    if (shape.fields.length < MAX_FIELDS && !shape.fields.includes(field)) shape.fields.push(field);
    const index = shape.fields.indexOf(field);
    if (index >= 0 && !(isFromTemplate && shape.fieldTypes[index]))
      shape.fieldTypes[index] = commonType(shape.fieldTypes[index], typeOfSchema(part, schema));
  }
}

/** Whether a column describes the run and not the answer, and so changes when an answer is reused. */
export function isAboutRun(name: string, row: JsonObject): boolean {
  // A user's column may have taken the plain name.
  if (/^(result_)*(calls|usd)$/.test(name)) return !Object.hasOwn(row, `result_${name}`);
  return /^(error|error_code|input_tokens|output_tokens)$/.test(name);
}

/** What is known of a run's columns before any row is read. `others` stands for those that `*` carries. */
export function declaredShape(spec: RunSpec, request: ChatRequest, others: string[] = []): ResultShape {
  const named = carriedColumns(spec);
  const carriesAll = named.includes(ALL_COLUMNS);
  const carried = carriesAll ? [...new Set([...(spec.groupBy ?? []), ...others])] : named;
  const shape = { ...newPreparedRun(spec).shape, carried, carriesAll };
  addToShape(shape, request, true);
  return shape;
}
