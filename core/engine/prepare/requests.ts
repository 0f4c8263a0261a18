import type { RunSpec } from '../../contracts/run';
import { PLACEHOLDER, templatesOf } from '../../contracts/templates';
import { columnError } from '../../datasets/columns';
import { UserError } from '../../errors';
import { checkExpectation } from '../../gates/check';
import type { ExpectationSpec } from '../../gates/expectations';
import { isObject, type JsonObject } from '../../json';
import { checkRequest, checkWireRequest } from '../../providers/endpoints/check-request';
import type { ChatRequest, Message } from '../../request/schema';
import { PromptTemplate } from '../../request/templates/template';
import { withModel } from '../../request/with-model';

export interface RowRequest {
  readonly request: ChatRequest;
  /** The part of it that `shared` does not hold. */
  readonly own: JsonObject;
  readonly warnings: string[];
}

/** Turns a dataset's rows into checked requests. Its methods throw a UserError for a row that is no good. */
export interface RequestMaker {
  /** What the reader must find. Undefined where rows are taken as they parse. */
  readonly columns: string[] | undefined;
  readonly idColumn: string | undefined;
  readonly shared: JsonObject;
  requestOf(values: JsonObject): RowRequest;
  /** Undefined where every row has the spec's own. */
  expectationsOf(values: JsonObject): ExpectationSpec[] | undefined;
}

export function requestMaker(spec: RunSpec): RequestMaker {
  const { expectations, columns } = templatesOf(spec, spec.variables);
  const hasTemplates = PLACEHOLDER.test(JSON.stringify(spec.gate?.expectations ?? ''));
  const expectationsOf = (values: JsonObject): ExpectationSpec[] | undefined => {
    if (!hasTemplates) return undefined;
    const rendered = expectations.render(values, spec.variables) as ExpectationSpec[];
    for (const expectation of rendered) if (expectation.kind === 'matches') checkExpectation(expectation);
    return rendered;
  };
  return spec.properties
    ? { columns, idColumn: spec.idColumn, expectationsOf, ...fromTemplates(spec, spec.properties) }
    : {
        columns: undefined,
        idColumn: spec.idColumn ?? 'custom_id',
        expectationsOf,
        shared: {},
        requestOf: (values) => fromBatchLine(spec, columns, values),
      };
}

function fromTemplates(spec: RunSpec, typed: JsonObject): Pick<RequestMaker, 'shared' | 'requestOf'> {
  const { request: outline, warnings } = checkRequest(spec.endpoint, withModel(typed, spec.model), {
    deferred: PLACEHOLDER,
  });
  const entries = Object.entries(outline).map(([name, value]) => ({ name, template: new PromptTemplate(value, name) }));
  const constant = entries.filter(({ template }) => template.isConstant);
  const changing = entries.filter(({ template }) => !template.isConstant);
  const shared = Object.fromEntries(constant.map(({ name, template }) => [name, template.render({})]));

  // Text stays text whatever a row holds, so where only the messages' text changes, one check serves all rows
  // but those that leave a text blank, which not every protocol can carry.
  const withoutText = JSON.stringify(outline, (key, value) =>
    /^(content|text)$/.test(key) && typeof value === 'string' ? '' : value,
  );
  const changesOnlyText = new PromptTemplate(JSON.parse(withoutText), '').isConstant;
  let needsCheck = true;

  return {
    shared,
    requestOf(values) {
      const own: JsonObject = {};
      for (const { name, template } of changing) own[name] = template.render(values, spec.variables);
      const rendered = { ...shared, ...own };
      const request = rendered as ChatRequest;
      if (!needsCheck && !request.messages.some(hasBlankText)) return { request, own, warnings };
      const checked = checkRequest(spec.endpoint, rendered);
      needsCheck = !changesOnlyText;
      for (const { name } of changing) own[name] = checked.request[name as keyof ChatRequest];
      return { request: checked.request, own, warnings: [...warnings, ...checked.warnings] };
    },
  };
}

function hasBlankText({ content }: Message): boolean {
  if (typeof content === 'string') return !/\S/.test(content);
  return content?.some((part) => part.type === 'text' && !/\S/.test(part.text)) ?? false;
}

function fromBatchLine(spec: RunSpec, columns: string[], values: JsonObject): RowRequest {
  const { url = '/v1/chat/completions', body } = values;
  if (!isObject(body)) {
    throw new UserError(
      "There is no body, so this is not OpenAI's Batch input format. For other rows, pass --properties.",
    );
  }
  if (!String(url).endsWith('/chat/completions'))
    throw new UserError('The url is not /v1/chat/completions; no other is run.');
  const missing = columns.find((column) => !Object.hasOwn(values, column));
  if (missing)
    throw new UserError(columnError([missing], Object.keys(values), 'field') ?? `There is no field "${missing}".`);
  const { request, warnings } = checkWireRequest(spec.endpoint, withModel(body, spec.model));
  return { request, own: request, warnings };
}
