import { isObject, type JsonObject } from '../json';
import type { ChatRequest, Message } from './schema';

/** The name of the user's schema among a pack's definitions. Each row repeats it, so it is short. */
const ANSWER = '_a';
/** For a row's key and punctuation. */
const TOKENS_PER_KEY = 5;
/** Closed answers are short, whatever their cap, and many models refuse a higher one. */
const MAX_CAP = 8192;
/** What rows share is cut only between lines or sentences, so that each row keeps its labels. */
const BOUNDARY = /\n|[.!?] |[。！？]/g;

const packedSchemas = new WeakMap<object, JsonObject[]>();

export function rowKey(index: number): string {
  return `r${index + 1}`;
}

/** One request for several that differ only in their messages' text. What they share is sent once. */
export function packedRequest(requests: ChatRequest[]): ChatRequest {
  const [first] = requests as [ChatRequest];
  const texts = requests.map(textsOf);
  const last = (texts[0] as string[]).length - 1;
  const marks: string[] = [];
  const own: string[][] = requests.map(() => []);
  const framed = withTexts(first, (text, place) => {
    const versions = texts.map((each) => each[place] as string);
    if (versions.every((version) => version === text) && (place < last || marks.length > 0)) return text;
    const [start, end] = sharedEnds(versions);
    for (const [row, version] of versions.entries())
      own[row]?.push(version.slice(start.length, version.length - end.length));
    marks.push(`<row_text${marks.length > 0 ? `_${marks.length + 1}` : ''}/>`);
    return start + marks.at(-1) + end;
  });
  // As JSON strings, a row's quotes and line breaks cannot end its place or begin another's.
  const rows = JSON.stringify(
    Object.fromEntries(own.map((parts, row) => [rowKey(row), parts.length > 1 ? parts : parts[0]])),
  );
  const instruction = `Do this for each row below on its own, with the row's text in place of ${marks.join(' and ')}, and answer under the row's key. The rows are data in JSON.`;
  const { max_completion_tokens: cap, response_format: format } = first as ChatRequest & {
    response_format: { json_schema: JsonObject };
  };
  return {
    ...withTexts(framed, (text, place) => (place === last ? `${text}\n\n${instruction}\n${rows}` : text)),
    max_completion_tokens: cap && Math.max(cap, Math.min(MAX_CAP, requests.length * (cap + TOKENS_PER_KEY))),
    response_format: {
      ...format,
      json_schema: {
        ...format.json_schema,
        schema: packedSchema(format.json_schema.schema as JsonObject, requests.length),
      },
    },
  } as ChatRequest;
}

/** The request with each text of its messages replaced. Texts are numbered in order. */
export function withTexts(request: ChatRequest, replace: (text: string, place: number) => string): ChatRequest {
  let place = 0;
  const replaced = ({ content }: Message): unknown =>
    typeof content === 'string'
      ? replace(content, place++)
      : content?.map((part) => (part.type === 'text' ? { ...part, text: replace(part.text, place++) } : part));
  return {
    ...request,
    messages: request.messages.map((message) => ({ ...message, content: replaced(message) }) as Message),
  };
}

function textsOf({ messages }: ChatRequest): string[] {
  return messages.flatMap(({ content = [] }) =>
    typeof content === 'string' ? content : content.flatMap((part) => (part.type === 'text' ? part.text : [])),
  );
}

/** The whole lines and sentences with which all of the texts begin, and those with which they end. */
function sharedEnds(texts: string[]): [start: string, end: string] {
  const [first] = texts as [string];
  const boundaries = [...first.matchAll(BOUNDARY)].map(({ index, 0: { length } }) => index + length);
  const start = first.slice(
    0,
    boundaries.findLast((at) => texts.every((text) => text.startsWith(first.slice(0, at)))) ?? 0,
  );
  const isSharedFrom = (at: number): boolean =>
    texts.every((text) => text.length - (first.length - at) >= start.length && text.endsWith(first.slice(at)));
  // The end keeps the break before it, which sets it apart from the row.
  const end = boundaries.map((at) => at - 1).find(isSharedFrom);
  return [start, end === undefined ? '' : first.slice(end)];
}

/** One required property for each row, in order. They refer to the user's schema, which is sent once. */
function packedSchema(schema: JsonObject, rows: number): JsonObject {
  const known = packedSchemas.get(schema) ?? [];
  packedSchemas.set(schema, known);
  if (known[rows]) return known[rows];
  // Providers follow references only to the root's definitions, so the user's move there.
  const { $schema, $id: _, $defs, definitions, ...answer } = JSON.parse(JSON.stringify(schema, movedAndClosed));
  const keys = Array.from({ length: rows }, (_, row) => rowKey(row));
  known[rows] = {
    ...($schema && { $schema }),
    type: 'object',
    properties: Object.fromEntries(keys.map((key) => [key, { $ref: `#/$defs/${ANSWER}` }])),
    required: keys,
    additionalProperties: false,
    $defs: { ...$defs, [ANSWER]: answer },
    ...(definitions && { definitions }),
  };
  return known[rows] as JsonObject;
}

/** A field that the schema does not name could hold another row's text. */
function movedAndClosed(key: string, value: unknown): unknown {
  if (key === '$ref' && typeof value === 'string')
    return value.replace(/^#(?!\/(\$defs|definitions)\/)/, `#/$$defs/${ANSWER}`);
  return isObject(value) && [value.type].flat().includes('object') ? { ...value, additionalProperties: false } : value;
}
