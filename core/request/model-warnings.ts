import type { Rule } from './findings';
import type { ChatRequest, PropertyName } from './schema';
import { toolDemand } from './tools';

const SAMPLING = ['temperature', 'top_p', 'frequency_penalty', 'presence_penalty', 'logprobs', 'logit_bias'] as const;
const REASONS_BY_DEFAULT = /(^|\/)(o\d|gpt-5(?!\.[1-5]|-chat)|gpt-[6-9])/;
const REASONS_ON_REQUEST = /(^|\/)gpt-5\.[1-5]/;
const TOOLS_NEED_NO_REASONING = /(^|\/)(gpt-5\.[4-9]|gpt-[6-9])/;
const CLAUDE_ONE_SAMPLER = /claude-(opus-4[-.]1|\w+-4[-.][56])/;
const CLAUDE_NO_SAMPLER = /claude-opus-(4[-.][7-9]|[5-9])/;
const CLAUDE_NO_FORCED_TOOL = /claude-((opus|sonnet)-5[-.]5|fable-5[-.]1)/;
const EFFORTS: readonly [RegExp, string[]][] = [
  [/(^|\/)o\d/, ['low', 'medium', 'high']],
  [/(^|\/)gpt-5(-|$)/, ['minimal', 'low', 'medium', 'high']],
  [/(^|\/)gpt-5\.1(-|$)/, ['none', 'low', 'medium', 'high']],
  [/(^|\/)gpt-5\.[2-5](-|$)/, ['none', 'low', 'medium', 'high', 'xhigh']],
];

/** Rules that go by a model's name only warn: deployment names hide the model, and new models appear weekly. */
export const MODEL_WARNINGS: readonly Rule[] = [
  ...SAMPLING.map((property) =>
    warn(property, 'while it reasons; remove it, or set reasoning_effort to none', (request) => {
      const neutral = property === 'temperature' ? 1 : false;
      return reasons(request) && request[property] !== neutral;
    }),
  ),
  warn('stop', 'in any request; remove it', ({ model }) => /(^|\/)(o3|o4-mini)/.test(model)),
  warn('reasoning_effort', 'at this level; try low, medium or high', ({ model, reasoning_effort: effort = '' }) =>
    EFFORTS.some(([family, efforts]) => family.test(model) && !efforts.includes(effort)),
  ),
  warn(
    'top_p',
    'together with temperature; keep one of them',
    ({ model, temperature }) => CLAUDE_ONE_SAMPLER.test(model) && temperature !== undefined,
  ),
  ...(['temperature', 'top_p'] as const).map((property) =>
    warn(property, 'in any request; remove it', ({ model }) => CLAUDE_NO_SAMPLER.test(model)),
  ),
  warn(
    'tool_choice',
    'when it forces a call; use auto',
    (request) => CLAUDE_NO_FORCED_TOOL.test(request.model) && toolDemand(request).required,
  ),
];

/** Holds in the Chat Completions API alone. */
export const TOOLS_WHILE_REASONING = warn(
  'tools',
  'in the Chat Completions API while it reasons; set reasoning_effort to none, or use the Responses API',
  (request) => TOOLS_NEED_NO_REASONING.test(request.model) && reasons(request),
);

function reasons({ model, reasoning_effort: effort }: ChatRequest): boolean {
  if (effort === 'none') return false;
  return REASONS_BY_DEFAULT.test(model) || (effort !== undefined && REASONS_ON_REQUEST.test(model));
}

function warn(property: PropertyName, advice: string, applies: (request: ChatRequest) => boolean): Rule {
  return {
    reads: [property, 'model', 'reasoning_effort'],
    *check(request) {
      if (!applies(request)) return;
      yield { path: [property], message: `is likely to be refused by ${request.model} ${advice}`, warning: true };
    },
  };
}
