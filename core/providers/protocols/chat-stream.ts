import { isObject, type JsonObject, parseJson } from '../../json';
import { type CompletionChoice, type CompletionMessage, type CompletionToolCall, textIn } from '../replies/answer';
import { eventsIn } from './events';

interface ChunkChoice extends CompletionChoice {
  delta?: Omit<CompletionMessage, 'tool_calls' | 'audio'> & {
    tool_calls?: (CompletionToolCall & { index?: number })[] | null;
    audio?: { transcript?: string; data?: string };
  };
}

interface Draft {
  content: string;
  refusal: string;
  transcript: string;
  audio: Buffer[];
  calls: { index?: number; id?: string; custom: boolean; name: string; input: string }[];
  logprobs: unknown[];
  finish?: string;
}

const CARRIED = ['id', 'created', 'model', 'system_fingerprint', 'service_tier', 'usage'];

/** Joins a stream's chunks into the reply that would have come unstreamed. Undefined if the stream was cut. */
export function assembleStream(body: string): JsonObject | undefined {
  const reply: JsonObject = { object: 'chat.completion' };
  const drafts = new Map<number, Draft>();
  let done = false;
  for (const data of eventsIn(body)) {
    done = data.trim() === '[DONE]';
    if (done) break;
    const chunk = parseJson(data);
    if (!isObject(chunk)) return undefined;
    if (chunk.error) return chunk;
    for (const key of CARRIED) if (chunk[key]) reply[key] = chunk[key];
    for (const choice of (chunk.choices ?? []) as ChunkChoice[]) {
      if (choice.error) return { error: choice.error };
      const draft = drafts.get(choice.index ?? 0) ?? emptyDraft();
      drafts.set(choice.index ?? 0, draft);
      extend(draft, choice);
    }
  }
  // Some servers leave out [DONE] and some the finish reason, but none both.
  if (!done && !(drafts.size > 0 && [...drafts.values()].every((draft) => draft.finish))) return undefined;
  return { ...reply, choices: [...drafts].sort(([a], [b]) => a - b).map(([index, draft]) => toChoice(index, draft)) };
}

function emptyDraft(): Draft {
  return { content: '', refusal: '', transcript: '', audio: [], calls: [], logprobs: [] };
}

function extend(draft: Draft, { delta, logprobs, finish_reason: finish }: ChunkChoice): void {
  draft.content += textIn(delta?.content);
  draft.refusal += delta?.refusal ?? '';
  draft.transcript += delta?.audio?.transcript ?? '';
  if (delta?.audio?.data) draft.audio.push(Buffer.from(delta.audio.data, 'base64'));
  draft.logprobs.push(...(logprobs?.content ?? []));
  draft.finish = finish || draft.finish;
  for (const { index, id, function: called, custom } of delta?.tool_calls ?? []) {
    const name = called?.name ?? custom?.name;
    let call = draft.calls.findLast((earlier) => earlier.index === index);
    // Gemini sends no index; there a name starts the next call.
    if (!call || (name && (index === undefined || (id && call.id && id !== call.id)))) {
      call = { index, custom: custom !== undefined, name: '', input: '' };
      draft.calls.push(call);
    }
    call.id ||= id;
    call.name ||= name ?? '';
    const piece = called?.arguments ?? custom?.input ?? '';
    call.input += typeof piece === 'string' ? piece : JSON.stringify(piece);
  }
}

function toChoice(index: number, { content, refusal, transcript, audio, calls, logprobs, finish }: Draft): JsonObject {
  const toolCalls = calls.map(({ id, custom, name, input }) =>
    custom
      ? { id, type: 'custom', custom: { name, input } }
      : { id, type: 'function', function: { name, arguments: input } },
  );
  return {
    index,
    message: {
      role: 'assistant',
      content: content || null,
      refusal: refusal || null,
      ...(calls.length > 0 && { tool_calls: toolCalls }),
      ...(audio.length > 0 && { audio: { transcript, data: Buffer.concat(audio).toString('base64') } }),
    },
    logprobs: logprobs.length > 0 ? { content: logprobs } : null,
    finish_reason: finish ?? 'stop',
  };
}
