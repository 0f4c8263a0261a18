import { isObject, type JsonObject, objectsIn, parseJson } from '../../json';
import { limitDepth } from '../../json-depth';
import {
  type CompletionChoice,
  type CompletionMessage,
  type CompletionToolCall,
  isCustom,
  textIn,
  toolCallsIn,
} from '../replies/answer';
import type { StreamAssembler } from './protocol';

interface ChunkChoice extends CompletionChoice {
  delta?: CompletionMessage & { audio?: { data?: string } };
}

const CARRIED = ['id', 'created', 'model', 'system_fingerprint', 'service_tier', 'usage', 'x_groq'];
const PIECES_PER_JOIN = 128;
/** About what an empty choice or tool call takes in memory. */
const DRAFT_BYTES = 500;

/** Joins its pieces in groups, as `+=` would keep some 50 bytes for every token. */
class TextBuilder {
  private text = '';
  private pieces: string[] = [];

  /** Returns the length that was added. */
  public add(piece: string): number {
    if (piece && this.pieces.push(piece) === PIECES_PER_JOIN) this.toString();
    return piece.length;
  }

  public toString(): string {
    this.text += this.pieces.join('');
    this.pieces = [];
    return this.text;
  }
}

class Draft {
  public readonly content = new TextBuilder();
  public readonly refusal = new TextBuilder();
  public readonly transcript = new TextBuilder();
  public readonly audio: Buffer[] = [];
  public readonly calls: { index?: number; id?: string; custom: boolean; name: string; input: TextBuilder }[] = [];
  public readonly logprobs: unknown[] = [];
  public finish?: string;
}

/** Joins a stream's chunks into the reply that would have come unstreamed. */
export class ChatAssembler implements StreamAssembler {
  public bytes = 0;
  private readonly reply: JsonObject = { object: 'chat.completion' };
  private readonly drafts = new Map<number, Draft>();
  private state: 'open' | 'done' | 'broken' = 'open';

  public add(data: string): void {
    if (this.state !== 'open') return;
    const chunk = limitDepth(parseJson(data));
    if (!isObject(chunk)) {
      this.state = data.trim() === '[DONE]' ? 'done' : 'broken';
      return;
    }
    for (const key of CARRIED) if (chunk[key]) this.reply[key] = chunk[key];
    if (chunk.error) this.reply.error ??= chunk.error;
    for (const choice of objectsIn<ChunkChoice>(chunk.choices)) {
      if (choice.error) this.reply.error ??= choice.error;
      this.extend(this.draftAt(Number(choice.index) || 0), choice, data.length);
    }
  }

  public end(): JsonObject | undefined {
    if (this.reply.error) return this.reply;
    const drafts = [...this.drafts].sort(([a], [b]) => a - b);
    // Some servers leave out [DONE] and some the finish reason, but none both.
    const isFinished = this.state === 'open' && drafts.length > 0 && drafts.every(([, draft]) => draft.finish);
    if (this.state !== 'done' && !isFinished) return undefined;
    return { ...this.reply, choices: drafts.map(([index, draft]) => toChoice(index, draft)) };
  }

  private draftAt(index: number): Draft {
    let draft = this.drafts.get(index);
    if (!draft) {
      draft = new Draft();
      this.drafts.set(index, draft);
      this.bytes += DRAFT_BYTES;
    }
    return draft;
  }

  private extend(draft: Draft, { delta, logprobs, finish_reason: finish }: ChunkChoice, chunkBytes: number): void {
    this.bytes += draft.content.add(textIn(delta?.content));
    this.bytes += draft.refusal.add(textIn(delta?.refusal));
    this.bytes += draft.transcript.add(textIn(delta?.audio?.transcript));
    const audio = textIn(delta?.audio?.data);
    if (audio) draft.audio.push(Buffer.from(audio, 'base64'));
    const entries = objectsIn(logprobs?.content);
    for (const entry of entries) draft.logprobs.push(entry);
    if (audio || entries.length > 0) this.bytes += chunkBytes;
    draft.finish = finish || draft.finish;
    for (const piece of toolCallsIn(delta)) this.extendCall(draft, piece);
  }

  private extendCall({ calls }: Draft, piece: CompletionToolCall & { index?: number }): void {
    const { index, id, function: called, custom } = piece;
    const name = textIn(called?.name || custom?.name);
    let call = calls.findLast((earlier) => earlier.index === index);
    // Gemini sends no index; there a name starts the next call.
    if (!call || (name && (index === undefined || (id && call.id && id !== call.id)))) {
      call = { index, custom: isCustom(piece), name: '', input: new TextBuilder() };
      calls.push(call);
      this.bytes += DRAFT_BYTES;
    }
    call.id ||= id;
    call.name ||= name;
    const input = called?.arguments || custom?.input || '';
    this.bytes += call.input.add(typeof input === 'string' ? input : JSON.stringify(input));
  }
}

function toChoice(index: number, { content, refusal, transcript, audio, calls, logprobs, finish }: Draft): JsonObject {
  const toolCalls = calls.map(({ id, custom, name, input }) =>
    custom
      ? { id, type: 'custom', custom: { name, input: input.toString() } }
      : { id, type: 'function', function: { name, arguments: input.toString() } },
  );
  return {
    index,
    message: {
      role: 'assistant',
      content: content.toString() || null,
      refusal: refusal.toString() || null,
      ...(calls.length > 0 && { tool_calls: toolCalls }),
      ...(audio.length > 0 && {
        audio: { transcript: transcript.toString(), data: Buffer.concat(audio).toString('base64') },
      }),
    },
    logprobs: logprobs.length > 0 ? { content: logprobs } : null,
    finish_reason: finish ?? 'stop',
  };
}
