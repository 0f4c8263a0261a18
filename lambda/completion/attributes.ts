import { type Attribute, type CompletionSpec, OUTPUT_ATTRIBUTES } from '../../core/contracts/completion';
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

/** What the stack reads goes in whole, or the deploy fails. The default outputs get the room that is left. */
export function successBody(spec: CompletionSpec, result: CompletionResult, reply: Reply): string {
  const values = mapValues(spec.readings, (attribute) => readSafely(attribute, result));
  const toBody = (outputs: Attributes): string => reply.success({ ...values, ...outputs }, spec.sensitive);
  const body = spec.outputs ? withOutputs(result, spec.gate !== undefined, toBody) : toBody({});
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

/** Tries the outputs from their fullest form to their shortest. */
function withOutputs(result: CompletionResult, gated: boolean, toBody: (outputs: Attributes) => string): string {
  const { answer, address, failure, verdict, origin } = result;
  const body = (text: string, json: object, verdictText = describeVerdict(result)): string =>
    toBody({
      [OUTPUT_ATTRIBUTES.answer]: text,
      [OUTPUT_ATTRIBUTES.json]: templateJson(json),
      ...(gated && { [OUTPUT_ATTRIBUTES.verdict]: verdictText }),
    });

  const text = answer ? choiceAsText(answer) : `[no answer: ${failure?.summary}]`;
  const ascii = printable(text);
  const whole = ascii === text ? text : `${ascii} [escaped]`;
  const cut = (start: string): string => `${start}... [cut; the whole answer is at ${address}]`;
  const choices = answer?.choices.map(({ content, toolCalls, finishReason }) => ({ content, toolCalls, finishReason }));
  const fallback = origin?.fallback?.model;
  const others = choices && choices.length > 1 && { choices };
  const exact = choices ? { ...choices[0], ...others, usage: answer?.usage, fallback, address } : {};
  const brief = { cut: true, fallback, address };

  return (
    [body(whole, exact), ...(ascii === text ? [body(whole, brief)] : [])].find(fits) ??
    longestFit(ascii, (start) => body(cut(start), exact)) ??
    longestFit(ascii, (start) => body(cut(start), brief)) ??
    body('[cut]', { cut: true }, verdict.status)
  );
}

function describeVerdict({ verdict }: CompletionResult): string {
  const override = verdict.override ? ` (${describeOverride(verdict.override)})` : '';
  const why = verdict.unmet ? `: ${describeRejection(verdict)}` : '';
  return shorten(printable(`${verdict.status}${override}${why}`), MAX_VERDICT);
}

/** Stack outputs read back non-ASCII as `?`. */
function printable(text: string): string {
  return escapeNonAscii(text).replace(DYNAMIC_REFERENCE, '\\u007b');
}
