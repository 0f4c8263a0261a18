import type { Attribute } from '../contracts/completion';
import { UserError } from '../errors';
import type { Answer, Choice } from '../providers/replies/answer';
import { asText, fieldAt, jsonOf } from '../providers/replies/fields';
import type { CompletionResult } from './completion';

/** As it is written in the app, such as `field('reason')`. */
export function describeAttribute(attribute: Attribute): string {
  const names = ['tool' in attribute && attribute.tool, 'path' in attribute && attribute.path].filter(Boolean);
  const choice = 'choice' in attribute && attribute.choice ? `choice(${attribute.choice}).` : '';
  return `${choice}${attribute.of}${names.length > 0 ? `('${names.join("', '")}')` : ''}`;
}

/** The value as text, whole. Throws if the answer does not have it. */
export function readAttribute(attribute: Attribute, result: CompletionResult): string {
  if (attribute.of === 'key') return result.key;
  if (attribute.of === 'verdict') return result.verdict.status;
  if (attribute.of === 'address' && result.answer) return result.address;
  const value = result.answer && readAnswerValue(attribute, result.answer);
  if (value !== undefined) return asText(value);
  const lead = `The stack reads ${describeAttribute(attribute)}`;
  if (result.answer) throw new UserError(`${lead}, which the answer does not have; ${FIXES[attribute.of]}`);
  throw new UserError(
    `${lead}, and there was no answer; try again, stop reading it, or set whenUnanswered. ${result.failure?.summary}`,
  );
}

export function hasAttribute(answer: Answer, attribute: Attribute): boolean {
  return !(attribute.of in FIXES) || readAnswerValue(attribute, answer) !== undefined;
}

/** Refuses a stand-in that would fail the very deploy that it is meant to save. */
export function checkStandInHas(standIn: Answer, attributes: Attribute[]): void {
  const missing = attributes.find((attribute) => !hasAttribute(standIn, attribute));
  if (!missing) return;
  throw new UserError(
    `the stack reads ${describeAttribute(missing)}, which the text of whenUnanswered does not have; add it there`,
  );
}

const NO_USAGE = 'this server reports no usage, so stop reading it';
const NO_CHOICE = 'raise N, or read another choice';
const FIXES: Partial<Record<Attribute['of'], string>> = {
  content: NO_CHOICE,
  finishReason: NO_CHOICE,
  field: 'require the field in a json_schema ResponseFormat, or correct its name',
  toolArguments: 'force the call with ToolChoice, and require the argument in its parameters',
  inputTokens: NO_USAGE,
  outputTokens: NO_USAGE,
  totalTokens: NO_USAGE,
};

function readAnswerValue(attribute: Attribute, { usage, choices }: Answer): unknown {
  const choice: Choice | undefined = choices[('choice' in attribute && attribute.choice) || 0];
  switch (attribute.of) {
    case 'inputTokens':
    case 'outputTokens':
      return usage?.[attribute.of];
    case 'totalTokens':
      return usage && usage.inputTokens + usage.outputTokens;
    case 'content':
    case 'finishReason':
      return choice?.[attribute.of];
    case 'field':
      return choice && fieldAt(jsonOf(choice), attribute.path);
    case 'toolArguments':
      return fieldAt(choice?.toolCalls.find(({ name }) => name === attribute.tool)?.arguments, attribute.path ?? '');
    default:
      return undefined;
  }
}
