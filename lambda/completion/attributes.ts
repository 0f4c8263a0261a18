import { type Attribute, type CompletionSpec, hasVerdict, OUTPUT_ATTRIBUTES } from '../../core/contracts/completion';
import { templateJson } from '../../core/contracts/resource';
import { UserError } from '../../core/errors';
import { describeOverride, describeRejection } from '../../core/gates/gate';
import { escapeNonAscii, mapValues, shorten } from '../../core/json';
import { choiceAsText } from '../../core/providers/replies/fields';
import { describeAttribute, readAttribute } from '../../core/results/attributes';
import type { CompletionResult } from '../../core/results/completion';
import { type Attributes, fits, longestFit, MAX_REPLY_BYTES, type Reply } from '../cloudformation/reply';

const DYNAMIC_REFERENCE = /\{(?=\{resolve:)/g;
const MAX_VERDICT = 400;
const MAX_EXPORT = 1024;

/** What the stack reads goes in whole, or the deploy fails. The default outputs, or what is offered, get the room left. */
export function successBody(
  spec: CompletionSpec,
  result: CompletionResult,
  reply: Reply,
  offered: Attributes = {},
): string {
  const values = mapValues(spec.readings, (attribute) => readSafely(attribute, result));
  checkExports(spec, values);
  const toBody = (more: Attributes): string => reply.success({ ...more, ...values }, spec.sensitive);
  const body = spec.outputs ? withOutputs(spec, result, toBody) : withWhatFits(offered, toBody);
  if (fits(body)) return body;

  const sizes = Object.entries(spec.readings).map(
    ([name, attribute]) => `${describeAttribute(attribute)} (${Buffer.byteLength(JSON.stringify(values[name]))} bytes)`,
  );
  throw new UserError(
    `The stack reads more than fits in CloudFormation's ${MAX_REPLY_BYTES}-byte reply: ${sizes.join(', ')}. ` +
      'Read resultAddress or a shorter field instead, or ask for a shorter answer',
  );
}

function readSafely(attribute: Attribute, result: CompletionResult): string {
  const value = readAttribute(attribute, result);
  if (value.search(DYNAMIC_REFERENCE) < 0) return value;
  throw new UserError(
    `${describeAttribute(attribute)} holds a dynamic reference, which CloudFormation could replace with a secret; read resultAddress instead`,
  );
}

function checkExports({ exports = [], readings }: CompletionSpec, values: Attributes): void {
  for (const { output, attributes, fixedLength } of exports) {
    const length = attributes.reduce((sum, name) => sum + (values[name]?.length ?? 0), fixedLength);
    if (length <= MAX_EXPORT) continue;
    const read = attributes.flatMap((name) => readings[name] ?? []).map(describeAttribute);
    throw new UserError(
      `The output ${output} exports ${read.join(', ')} in ${length} characters, and an export holds ${MAX_EXPORT}. ` +
        'Export resultAddress or a shorter field, pass the value through an SSM parameter, or ask for a shorter answer',
    );
  }
}

/** Each value goes in whole or not at all. CloudFormation fails a stack that reads one which is left out. */
function withWhatFits(offered: Attributes, toBody: (taken: Attributes) => string): string {
  const taken: Attributes = {};
  for (const [name, value] of Object.entries(offered)) {
    if (value.search(DYNAMIC_REFERENCE) < 0 && fits(toBody({ ...taken, [name]: value }))) taken[name] = value;
  }
  return toBody(taken);
}

/** Tries the outputs from their fullest form to their shortest. */
function withOutputs(spec: CompletionSpec, result: CompletionResult, toBody: (outputs: Attributes) => string): string {
  const { answer, address, failure, verdict, origin, standIn } = result;
  const body = (text: string, json: object, verdictText = describeVerdict(result)): string => {
    const outputs = Object.entries({
      [OUTPUT_ATTRIBUTES.answer]: text,
      [OUTPUT_ATTRIBUTES.json]: templateJson(json),
      ...(hasVerdict(spec) && { [OUTPUT_ATTRIBUTES.verdict]: verdictText }),
    });
    return toBody(Object.fromEntries(outputs.filter(([name]) => spec.listedOutputs?.includes(name) ?? true)));
  };

  const text = answer ? choiceAsText(answer) : `[no answer: ${failure?.summary}]`;
  const ascii = printable(text);
  const why = shorten(printable(failure?.summary ?? ''), MAX_VERDICT);
  const mark = standIn ? ` [stand-in${standIn === 'previous' ? ', the previous answer' : ''}: ${why}]` : '';
  const whole = `${ascii === text ? text : `${ascii} [escaped]`}${mark}`;
  const stored = answer && standIn !== 'text' ? address : undefined;
  const cut = (start: string): string =>
    `${start}... [cut${stored ? `; the whole answer is at ${stored}` : ''}]${mark}`;
  const choices = answer?.choices.map(({ content, toolCalls, finishReason }) => ({ content, toolCalls, finishReason }));
  const fallback = origin?.fallback?.model;
  const others = choices && choices.length > 1 && { choices };
  const about = { fallback, standIn, failure: failure && why, address: stored };
  const exact = { ...choices?.[0], ...others, usage: answer?.usage, ...about };
  const brief = { cut: true, ...about };

  return (
    [body(whole, exact), ...(ascii === text ? [body(whole, brief)] : [])].find(fits) ??
    longestFit(ascii, (start) => body(cut(start), exact)) ??
    longestFit(ascii, (start) => body(cut(start), brief)) ??
    body(standIn ? '[stand-in, cut]' : '[cut]', { cut: true, standIn }, verdict.status)
  );
}

export function describeVerdict({ verdict, failure }: CompletionResult): string {
  const override = verdict.override ? ` (${describeOverride(verdict.override)})` : '';
  const why = verdict.unmet ? describeRejection(verdict) : failure?.summary;
  return shorten(printable(`${verdict.status}${override}${why ? `: ${why}` : ''}`), MAX_VERDICT);
}

/** Stack outputs read back non-ASCII as `?`. */
function printable(text: string): string {
  return escapeNonAscii(text).replace(DYNAMIC_REFERENCE, '\\u007b');
}
