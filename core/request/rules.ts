import { messageOf } from '../errors';
import type { Finding, Rule } from './findings';
import { answerSchema, type DeclaredSchema, toolSchemas, validatorFor } from './json-schemas';
import type { Message, PropertyName } from './schema';
import { toolDemand, toolName } from './tools';

/** Properties that prices, budgets or the checks of an answer depend on, which `extra_body` would hide from them. */
const NEVER_EXTRA = new Set<string>([
  ...(['model', 'messages', 'max_completion_tokens', 'n', 'service_tier', 'stream', 'stream_options'] as const),
  ...(['response_format', 'tools', 'tool_choice', 'logprobs', 'modalities', 'audio', 'prediction'] as const),
  'web_search_options',
] satisfies PropertyName[]);
const SERVICE_TIERS = ['auto', 'default', 'flex', 'scale', 'priority', 'fast', 'reserved'];

/** Properties that mean nothing, and that servers refuse, unless the named one is set. */
export const SENT_ONLY_WITH = [
  ['parallel_tool_calls', 'tools'],
  ['tool_choice', 'tools'],
  ['stream_options', 'stream'],
] as const satisfies readonly (readonly [PropertyName, PropertyName])[];

/** The protocol's own rules, which hold on every endpoint. */
export const PROTOCOL_RULES: readonly Rule[] = [
  ...SENT_ONLY_WITH.map(
    ([property, needed]): Rule => ({
      reads: [property, needed],
      *check(request) {
        if (!request[needed]) yield { path: [property], message: `is not sent, as it needs ${needed}`, warning: true };
      },
    }),
  ),
  {
    reads: ['top_logprobs', 'logprobs'],
    *check({ logprobs }) {
      if (!logprobs) yield { path: ['top_logprobs'], message: 'needs logprobs; set logprobs to true, or remove it' };
    },
  },
  {
    reads: ['response_format', 'messages'],
    *check({ response_format: format, messages }) {
      if (format?.type !== 'json_object' || messages.some((message) => /json/i.test(textOf(message)))) return;
      yield { path: ['response_format'], message: 'is json_object, but no message mentions JSON; ask for JSON in one' };
    },
  },
  { reads: ['response_format'], check: (request) => answerSchema(request).flatMap(invalidSchema) },
  { reads: ['tools'], check: (request) => toolSchemas(request).flatMap(invalidSchema) },
  {
    reads: ['tools'],
    *check({ tools = [] }) {
      const names = tools.map(toolName);
      for (const [index, name] of names.entries()) {
        if (names.indexOf(name) < index)
          yield { path: ['tools', index], message: `repeats the name ${name}; rename it` };
      }
    },
  },
  {
    reads: ['tool_choice', 'tools'],
    *check(request) {
      const declared = (request.tools ?? []).map(toolName);
      const { allowed, required } = toolDemand(request);
      const path = ['tool_choice'];
      if (declared.length === 0) {
        if (required) yield { path, message: 'demands a tool call, but there are no tools; declare one' };
        return;
      }
      for (const name of allowed.filter((name) => !declared.includes(name))) {
        yield { path, message: `names ${name}, which is not declared; use one of ${declared.join(', ')}` };
      }
    },
  },
  { reads: ['messages'], check: ({ messages }) => messageOrderFindings(messages) },
  { reads: ['messages'], check: ({ messages }) => pathsAsImages(messages) },
  {
    reads: ['modalities', 'audio'],
    *check({ modalities, audio }) {
      if (!modalities?.includes('audio') || audio) return;
      yield { path: ['modalities'], message: 'asks for audio; also set audio to { voice, format }' };
    },
  },
  {
    reads: ['service_tier'],
    *check({ service_tier: tier = '' }) {
      if (SERVICE_TIERS.includes(tier)) return;
      yield {
        path: ['service_tier'],
        message: `is none of ${SERVICE_TIERS.join(', ')}; check its spelling`,
        warning: true,
      };
    },
  },
  {
    reads: ['extra_body'],
    *check(request) {
      for (const [key, value] of Object.entries(request.extra_body ?? {})) {
        const path = ['extra_body', key];
        if (NEVER_EXTRA.has(key)) {
          yield { path, message: 'is a known property; move it up a level, where it is checked' };
        } else if (
          key === 'max_tokens'
            ? Number(value) !== request.max_completion_tokens
            : key !== 'extra_body' && Object.hasOwn(request, key)
        ) {
          yield { path, message: 'is also set a level up; keep one of them' };
        }
      }
    },
  },
];

export function textOf({ content = '' }: Message): string {
  return typeof content === 'string'
    ? content
    : content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

function invalidSchema({ path, schema }: DeclaredSchema): Finding[] {
  try {
    validatorFor(schema);
    return [];
  } catch (error) {
    return [{ path, message: `is not valid JSON Schema (${messageOf(error)}); correct that keyword` }];
  }
}

/** A path has no scheme, and unlike the bare base64 that some servers take, it is short or has a dot. */
const PATH = /^(?![a-z][a-z\d+.-]+:)([^.]{0,80}$|[^.]{0,4096}\.)/i;

function* pathsAsImages(messages: readonly Message[]): Iterable<Finding> {
  for (const [index, { content }] of messages.entries()) {
    for (const [place, part] of Array.isArray(content) ? content.entries() : []) {
      if (part.type !== 'image_url' || !PATH.test(part.image_url.url)) continue;
      yield {
        path: ['messages', index, 'content', place, 'image_url', 'url'],
        message:
          "is a path, which the server cannot open; write {{ column | attach }} in the message's text, or use Attachment.fromFile",
      };
    }
  }
}

function* messageOrderFindings(messages: readonly Message[]): Iterable<Finding> {
  const open = new Map<string, number>();
  for (const [index, message] of messages.entries()) {
    if (message.role === 'tool' && !open.delete(message.tool_call_id)) {
      const path = ['messages', index, 'tool_call_id'];
      yield { path, message: 'answers no tool call; put the assistant message that made the call before it' };
    }
    if (message.role !== 'assistant') continue;
    for (const call of message.tool_calls ?? []) open.set(call.id, index);
    if (message.content === undefined && !message.tool_calls && !message.audio && !message.refusal) {
      yield { path: ['messages', index], message: 'has neither content nor tool calls; add one of them' };
    }
  }
  for (const index of new Set(open.values())) {
    yield { path: ['messages', index, 'tool_calls'], message: 'has a call with no result; add a tool message for it' };
  }
}
