import { isObject, type JsonObject, parseJson } from '../json';
import type { Finding } from './findings';
import { cacheHintOf, type Part, partsOf } from './parts';
import type { ChatRequest, Message } from './schema';

interface Turn {
  readonly role: 'user' | 'assistant';
  readonly content: JsonObject[];
}

const IMAGE_DATA = /^data:image\/(png|jpe?g|gif|webp);base64,/i;
const IMAGE_IN_S3 = /^s3:\/\/.+\.(png|jpe?g|gif|webp)$/i;
const DOCUMENT_NAME = /^(.+)\.(pdf|csv|docx?|xlsx?|html|txt|md)$/i;

/** Converse keeps instructions apart, and wants turns that alternate and hold no blank text. */
export function converseMessages(messages: readonly Message[]): { system?: JsonObject[]; messages: Turn[] } {
  const system: JsonObject[] = [];
  const turns: Turn[] = [];
  for (const message of messages) {
    const content = blocksOf(message);
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const last = turns.at(-1);
    if (isInstruction(message)) system.push(...content);
    else if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) turns.push({ role, content });
  }
  return { system: system.length > 0 ? system : undefined, messages: turns };
}

/** What in the messages `converseMessages` could not carry over. */
export function* unfitForConverse({ messages, tools }: ChatRequest, label: string): Iterable<Finding> {
  const opening = messages.find((message) => !isInstruction(message) && !isBlank(message));
  if (opening?.role !== 'user') {
    yield { path: ['messages'], message: `must open with a user message that is not blank for ${label}; add one` };
  }
  for (const index of blankUserTurns(messages)) {
    const message = `is blank, and ${label} would go on with the assistant's message before it; give it some text`;
    yield { path: ['messages', index, 'content'], message };
  }
  for (const [index, message] of messages.entries()) {
    if (message.role === 'assistant' && message.tool_calls) {
      const path = ['messages', index, 'tool_calls'];
      if (!tools) yield { path, message: `needs its tools declared for ${label}; add them to tools` };
      if (!message.tool_calls.every((call) => 'function' in call && isObject(inputOf(call.function)))) {
        yield { path, message: `must be function calls whose arguments are a JSON object for ${label}; correct them` };
      }
    }
    for (const [place, part] of partsOf(message).entries()) {
      const need = unmetNeed(part);
      if (need) yield { path: ['messages', index, 'content', place], message: `is not taken by ${label}; ${need}` };
    }
  }
}

/** Where the user's whole turn after the assistant's is blank, and so would be left out. */
function* blankUserTurns(messages: readonly Message[]): Iterable<number> {
  let isUsersTurn = false;
  let blank: number | undefined;
  for (const [index, message] of messages.entries()) {
    if (isInstruction(message)) continue;
    if (message.role === 'tool' || !isBlank(message)) {
      isUsersTurn = message.role === 'assistant';
      if (isUsersTurn && blank !== undefined) yield blank;
      blank = undefined;
    } else if (isUsersTurn && message.role === 'user') blank ??= index;
  }
  if (blank !== undefined) yield blank;
}

function unmetNeed(part: Part): string | undefined {
  if (part.type === 'image_url') {
    const { url, detail = 'auto' } = part.image_url;
    if (!imageOf(url)) return 'give a PNG, JPEG, GIF or WebP image as a base64 data: URL or an s3:// address';
    if (detail !== 'auto') return 'remove its detail';
  }
  if (part.type === 'file' && !documentOf(part.file)) {
    return 'give file_data, and a filename that ends in pdf, csv, doc, docx, xls, xlsx, html, txt or md';
  }
  return undefined;
}

function isInstruction({ role }: Message): boolean {
  return role === 'system' || role === 'developer';
}

function isBlank(message: Message): boolean {
  return !('tool_calls' in message) && partsOf(message).every((part) => part.type === 'text' && !/\S/.test(part.text));
}

function blocksOf(message: Message): JsonObject[] {
  const parts = partsOf(message);
  if (message.role === 'tool') {
    const toolResult = { toolUseId: message.tool_call_id, content: parts.flatMap(contentOf) };
    return [{ toolResult }, ...parts.flatMap(cachePointAfter).slice(0, 1)];
  }
  const blocks: JsonObject[] = [];
  for (const part of parts) blocks.push(...contentOf(part), ...cachePointAfter(part));
  for (const call of (message.role === 'assistant' && message.tool_calls) || []) {
    if (call.type !== 'function') continue;
    blocks.push({ toolUse: { toolUseId: call.id, name: call.function.name, input: inputOf(call.function) } });
  }
  return blocks;
}

function contentOf(part: Part): JsonObject[] {
  switch (part.type) {
    case 'text':
      return /\S/.test(part.text) ? [{ text: part.text }] : [];
    case 'refusal':
      return [{ text: part.refusal }];
    case 'image_url':
      return [{ image: imageOf(part.image_url.url) }];
    case 'file':
      return [{ document: documentOf(part.file) }];
    case 'input_audio':
    case 'thinking':
      return [];
  }
}

function cachePointAfter(part: Part): JsonObject[] {
  const hint = cacheHintOf(part);
  return hint ? [{ cachePoint: { type: 'default', ttl: hint.ttl } }] : [];
}

function imageOf(url: string): JsonObject | undefined {
  const data = IMAGE_DATA.exec(url);
  const format = (data ?? IMAGE_IN_S3.exec(url))?.[1]?.toLowerCase().replace('jpg', 'jpeg');
  if (!format) return undefined;
  return { format, source: data ? { bytes: url.slice(data[0].length) } : { s3Location: { uri: url } } };
}

function documentOf({
  filename = '',
  file_data: data,
}: {
  filename?: string;
  file_data?: string;
}): JsonObject | undefined {
  const [, stem, format] = DOCUMENT_NAME.exec(filename) ?? [];
  if (!stem || !format || !data) return undefined;
  const source = { bytes: data.replace(/^data:[^,]*,/, '') };
  // A name may hold only letters, digits, single spaces, hyphens and brackets.
  return { format: format.toLowerCase(), name: stem.replace(/[^a-z\d()[\]-]+/gi, ' '), source };
}

function inputOf(called: { arguments: string }): unknown {
  return parseJson(called.arguments || '{}');
}
