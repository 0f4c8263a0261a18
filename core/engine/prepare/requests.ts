import { checkExpected } from '../../contracts/answer-fields';
import { checkFallback } from '../../contracts/answer-settings';
import type { RunSpec } from '../../contracts/run';
import { checkSavings } from '../../contracts/savings';
import { checkReadsRows, PLACEHOLDER, templatesOf } from '../../contracts/templates';
import { type ColumnOptions, columnError } from '../../datasets/columns';
import { UserError } from '../../errors';
import { checkExpectation } from '../../gates/check';
import type { ExpectationSpec } from '../../gates/expectations';
import { isObject, type JsonObject } from '../../json';
import { checkRequest, checkWireRequest } from '../../providers/endpoints/check-request';
import type { StoredRequest } from '../../request/media';
import type { ChatRequest, Message } from '../../request/schema';
import { PromptTemplate } from '../../request/templates/template';
import { withModel } from '../../request/with-model';
import { RERUN_COLUMN } from '../../results/columns';
import type { Attacher } from './attach';

const BATCH_FIELDS = ['custom_id', 'method', 'url', 'body'];

export interface RowRequest {
  readonly request: StoredRequest;
  /** The part of it that `shared` does not hold. */
  readonly own: JsonObject;
  readonly warnings: string[];
}

/** Turns a dataset's rows into checked requests. Its methods throw a UserError for a row that is no good. */
export interface RequestMaker {
  /** What the reader must find. Empty where rows are taken as they parse. */
  readonly reads: ColumnOptions;
  /** The columns that the requests are made of. */
  readonly promptColumns: string[];
  /** The columns that running a row again needs. */
  readonly inputs: string[];
  readonly idColumn: string | undefined;
  readonly shared: JsonObject;
  /** Throws if a dataset's rows would all ask the same. */
  checkReadsRows(): void;
  requestOf(values: JsonObject): RowRequest;
  /** Set where the template attaches, and then takes the place of `requestOf`. */
  attachedRequestOf?(values: JsonObject, attacher: Attacher): Promise<RowRequest>;
  /** Undefined where every row has the spec's own. */
  expectationsOf(values: JsonObject): ExpectationSpec[] | undefined;
}

export function requestMaker(spec: RunSpec): RequestMaker {
  const templates = templatesOf(spec, spec.variables);
  const { expectations, columns, nullableColumns, promptColumns } = templates;
  const hasTemplates = PLACEHOLDER.test(JSON.stringify(spec.gate?.expectations ?? ''));
  const expectationsOf = (values: JsonObject): ExpectationSpec[] | undefined => {
    if (!hasTemplates) return undefined;
    const rendered = expectations.render(values, spec.variables) as ExpectationSpec[];
    for (const expectation of rendered) if (expectation.kind === 'matches') checkExpectation(expectation);
    return rendered;
  };
  const { properties, idColumn = properties ? 'id' : 'custom_id' } = spec;
  const common = { promptColumns, expectationsOf, idColumn: idColumn || undefined };
  if (!properties) {
    checkSavings(spec, undefined);
    const requestOf = (values: JsonObject): RowRequest => fromBatchLine(spec, columns, values);
    return {
      ...common,
      inputs: [...new Set([...BATCH_FIELDS, ...columns])],
      reads: {},
      shared: {},
      checkReadsRows() {},
      requestOf,
    };
  }
  return {
    ...common,
    inputs: columns,
    reads: {
      columns,
      nullableColumns,
      optionalColumns: spec.idColumn === undefined ? [idColumn, RERUN_COLUMN] : [RERUN_COLUMN],
    },
    checkReadsRows: () => checkReadsRows(properties, templates),
    ...fromTemplates(spec, properties),
  };
}

function fromTemplates(
  spec: RunSpec,
  typed: JsonObject,
): Pick<RequestMaker, 'shared' | 'requestOf' | 'attachedRequestOf'> {
  const { request: outline, warnings } = checkRequest(spec.endpoint, withModel(typed, spec.model), {
    deferred: PLACEHOLDER,
  });
  checkSavings(spec, outline);
  checkGate(spec, outline);
  const entries = Object.entries(outline).map(([name, value]) => ({ name, template: new PromptTemplate(value, name) }));
  const constant = entries.filter(({ template }) => template.isConstant && !template.attaches);
  const changing = entries.filter((entry) => !constant.includes(entry));
  const shared = Object.fromEntries(constant.map(({ name, template }) => [name, template.render({})]));

  // Text stays text whatever a row holds, so where only the messages' text changes, one check serves all rows
  // but those that leave a text blank, which not every protocol can carry.
  const withoutText = JSON.stringify(outline, (key, value) =>
    /^(content|text)$/.test(key) && typeof value === 'string' ? '' : value,
  );
  const changesOnlyText = new PromptTemplate(JSON.parse(withoutText), '').isConstant;
  let needsCheck = true;

  const render = (values: JsonObject): JsonObject => {
    const own: JsonObject = {};
    for (const { name, template } of changing) own[name] = template.render(values, spec.variables);
    return own;
  };
  const check = (own: JsonObject): RowRequest => {
    const checked = checkRequest(spec.endpoint, { ...shared, ...own });
    for (const { name } of changing) own[name] = checked.request[name as keyof ChatRequest];
    return { request: checked.request, own, warnings: [...warnings, ...checked.warnings] };
  };
  const requestOf = (values: JsonObject): RowRequest => {
    const own = render(values);
    const request = { ...shared, ...own } as ChatRequest;
    if (!needsCheck && !request.messages.some(hasBlankText)) return { request, own, warnings };
    const checked = check(own);
    needsCheck = !changesOnlyText;
    return checked;
  };
  const attachedRequestOf = async (values: JsonObject, attacher: Attacher): Promise<RowRequest> => {
    const own = render(values);
    const { messages, attachments } = await attacher.resolve(own.messages);
    const checked = check({ ...own, messages });
    // One row may hold an image and the next a recording, which a fallback may not take.
    for (const fallback of spec.fallbacks ?? []) checkFallback(spec.endpoint, fallback, checked.request);
    if (attachments.length === 0) return checked;
    return { ...checked, request: { ...checked.request, attachments }, own: { ...checked.own, attachments } };
  };
  const attaches = changing.some(({ template }) => template.attaches);
  return { shared, requestOf, attachedRequestOf: attaches ? attachedRequestOf : undefined };
}

function hasBlankText({ content }: Message): boolean {
  if (typeof content === 'string') return !/\S/.test(content);
  return content?.some((part) => part.type === 'text' && !/\S/.test(part.text)) ?? false;
}

function fromBatchLine(spec: RunSpec, columns: string[], values: JsonObject): RowRequest {
  const { url, body } = values;
  if (!isObject(body)) {
    throw new UserError(
      "There is no body, so this is not OpenAI's Batch input format. For other rows, pass --properties or --prompt.",
    );
  }
  if (!String(url ?? '/v1/chat/completions').endsWith('/chat/completions'))
    throw new UserError('The url is not /v1/chat/completions; no other is run.');
  const missing = columns.find((column) => !Object.hasOwn(values, column));
  if (missing)
    throw new UserError(columnError([missing], Object.keys(values), 'field') ?? `There is no field "${missing}".`);
  const { request, warnings } = checkWireRequest(spec.endpoint, withModel(body, spec.model));
  checkGate(spec, request);
  return { request, own: request, warnings };
}

function checkGate({ gate }: RunSpec, request: ChatRequest): void {
  try {
    for (const expectation of gate?.expectations ?? []) checkExpected(expectation, request, PLACEHOLDER);
  } catch (error) {
    throw error instanceof UserError ? new UserError(`An expectation can never hold: ${error.message}`) : error;
  }
}
