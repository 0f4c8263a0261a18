import { unfitForConverse } from '../../request/converse-messages';
import type { Finding, Rule } from '../../request/findings';
import { TOOLS_WHILE_REASONING } from '../../request/model-warnings';
import type { Message } from '../../request/schema';
import { type Limits, lacks, only, temperatureUpTo } from './limits';
import type { ProtocolName } from './spec';

/** What a protocol can carry. Synth needs this, and none of the adapters. */
interface ProtocolLimits {
  readonly label?: string;
  readonly limits?: Limits;
  /** `label` names the endpoint. */
  rules(label: string): Rule[];
}

const CHAT_ONLY = lacks(
  'frequency_penalty',
  'presence_penalty',
  'n',
  'seed',
  'logit_bias',
  'modalities',
  'audio',
  'prediction',
);

const CHAT_ONLY_FIELDS = ['audio', 'prefix', 'reasoning', 'reasoning_content', 'reasoning_details'];

export const PROTOCOL_LIMITS: Readonly<Record<ProtocolName, ProtocolLimits>> = {
  chat: { rules: () => [TOOLS_WHILE_REASONING] },

  responses: {
    label: 'Responses API',
    limits: {
      ...CHAT_ONLY,
      ...lacks('stop'),
      max_completion_tokens: only('16 or more', ({ max_completion_tokens: cap = 16 }) => cap >= 16),
    },
    rules: (label) => [{ reads: ['messages'], check: ({ messages }) => chatOnlyFields(messages, label) }],
  },

  converse: {
    label: 'Converse API',
    limits: {
      ...CHAT_ONLY,
      ...lacks('logprobs', 'top_logprobs', 'parallel_tool_calls', 'stream', 'stream_options', 'user', 'verbosity'),
      ...lacks('store', 'safety_identifier', 'web_search_options', 'moderation'),
      ...lacks('prompt_cache_key', 'prompt_cache_retention', 'prompt_cache_options'),
      temperature: temperatureUpTo(1),
      response_format: only('text, or a schema', ({ response_format: format }) =>
        format?.type === 'json_schema' ? format.json_schema.schema !== undefined : format?.type === 'text',
      ),
      tools: only('functions', ({ tools = [] }) => tools.every((tool) => tool.type === 'function')),
      tool_choice: only('all but none', ({ tool_choice: choice }) => choice !== 'none'),
      reasoning_effort: only(
        'low and above',
        ({ reasoning_effort: effort }) => effort !== 'none' && effort !== 'minimal',
      ),
      service_tier: only('all but scale and fast', ({ service_tier: tier }) => tier !== 'scale' && tier !== 'fast'),
    },
    rules: (label) => [
      {
        reads: ['messages', 'tools'],
        check: (request) => [...chatOnlyFields(request.messages, label), ...unfitForConverse(request, label)],
      },
    ],
  },
};

function* chatOnlyFields(messages: readonly Message[], label: string): Iterable<Finding> {
  const message = `is not supported by ${label}; remove it, or use another endpoint`;
  for (const [index, turn] of messages.entries()) {
    if (turn.name && turn.role !== 'tool') yield { path: ['messages', index, 'name'], message };
    for (const field of CHAT_ONLY_FIELDS)
      if (Reflect.get(turn, field)) yield { path: ['messages', index, field], message };
    if (!Array.isArray(turn.content)) continue;
    for (const [place, { type }] of turn.content.entries()) {
      if (type === 'input_audio' || type === 'thinking')
        yield { path: ['messages', index, 'content', place, type], message };
    }
  }
}
