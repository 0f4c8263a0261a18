import { type Attribute, OUTPUT_ATTRIBUTES } from '../../core/contracts/completion';
import { UserError } from '../../core/errors';
import { asText, jsonOf } from '../../core/providers/replies/fields';
import { hasAttribute, readAttribute } from '../../core/results/attributes';
import type { CompletionResult } from '../../core/results/completion';
import { type Attributes, MAX_REPLY_BYTES } from '../cloudformation/reply';
import { describeVerdict } from '../completion/attributes';

/** The attributes that are always short. */
const SHORT = new Map<string, Attribute>([
  ['FinishReason', { of: 'finishReason' }],
  ['InputTokens', { of: 'inputTokens' }],
  ['OutputTokens', { of: 'outputTokens' }],
  ['TotalTokens', { of: 'totalTokens' }],
  ['ResultAddress', { of: 'address' }],
  ['VerdictStatus', { of: 'verdict' }],
]);
const OF_A_CHOICE =
  /^(?:Choice\.(?<choice>\d+)\.)?(?:(?<plain>Content|FinishReason)|Field\.(?<field>.+)|ToolArguments\.(?<tool>[^.]+)(?:\.(?<path>.+))?)$/;
/** More than a reply can hold. */
const MAX_OFFERED = 1000;

/** What a name in `Fn::GetAtt` reads. */
export function attributeNamed(name: string): Attribute {
  const short = SHORT.get(name);
  if (short) return short;
  const { plain, field, tool, path, choice: index } = OF_A_CHOICE.exec(name)?.groups ?? {};
  const choice = Number(index) || undefined;
  if (plain) return { of: plain === 'Content' ? 'content' : 'finishReason', choice };
  if (field) return { of: 'field', path: field, choice };
  if (tool) return { of: 'toolArguments', tool, path, choice };
  throw new UserError(
    `Attributes lists ${name}, which no completion has; use Content, Field.PATH, ToolArguments.TOOL, Answer, Json, Verdict or one of ${[...SHORT.keys()].join(', ')}`,
  );
}

/** All that a stack might read: the short attributes, then the answer's values level by level, the shortest first. */
export function everyAttribute(result: CompletionResult): Attributes {
  const { answer } = result;
  const isPresent = (attribute: Attribute): boolean =>
    answer ? hasAttribute(answer, attribute) : attribute.of === 'verdict';
  const offered = [...SHORT]
    .filter(([, attribute]) => isPresent(attribute))
    .map(([name, attribute]) => [name, readAttribute(attribute, result)]);
  offered.push([OUTPUT_ATTRIBUTES.verdict, describeVerdict(result)]);

  let level = (answer?.choices ?? []).flatMap((choice, index) => {
    const values: [string, unknown][] = [
      ['Content', choice.content],
      ['FinishReason', choice.finishReason],
      ...childrenOf(['Field', jsonOf(choice)]),
      ...choice.toolCalls
        .filter((call) => call === choice.toolCalls.find(({ name }) => name === call.name))
        .map((call): [string, unknown] => [`ToolArguments.${call.name}`, call.arguments]),
    ];
    return values.map(([name, value]): [string, unknown] => [index > 0 ? `Choice.${index}.${name}` : name, value]);
  });
  while (level.length > 0 && offered.length < MAX_OFFERED) {
    const texts = level.map(([name, value]) => [name, asText(value)] as [string, string]);
    const short = texts.filter(([, text]) => text.length < MAX_REPLY_BYTES).sort(([, a], [, b]) => a.length - b.length);
    offered.push(...short.slice(0, MAX_OFFERED));
    level = level.flatMap(childrenOf);
  }
  return Object.fromEntries(offered);
}

function childrenOf([name, value]: [string, unknown]): [string, unknown][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).map(([key, inner]) => [`${name}.${key}`, inner]);
}
