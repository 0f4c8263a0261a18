import { isObject, parseJson } from '../../json';
import { rowKey } from '../../request/pack';
import { type Completion, readChoice, type Usage } from './answer';

const STRING_OR_PUNCTUATION = /"(?:[^"\\]|\\.)*"|[{}[\],:]/g;

type Span = readonly [start: number, end: number];

/** One row's part of a reply. */
export interface Unpacked {
  readonly content: string;
  readonly logprobs?: unknown[];
}

/** The answer to each of a pack's rows, exactly as the model wrote it. The reply must fit the pack's schema. */
export function unpack({ choices: [choice = {}] }: Completion, rows: number): Unpacked[] {
  const { content, logprobs } = readChoice(choice);
  const spans = spansOf(content);
  const tokensOf = logprobs && tokenFinder(logprobs);
  return Array.from({ length: rows }, (_, row) => ({
    content: content.slice(...(spans.get(rowKey(row)) as Span)).trim(),
    logprobs: tokensOf?.(rowKey(row)),
  }));
}

/** The joint probability of the tokens that spell these fields' values, or with no fields, of all of them. */
export function confidenceOf(logprobs: unknown[] | undefined, fields: readonly string[]): number | undefined {
  const tokens = logprobs && fields.length > 0 ? fields.flatMap(tokenFinder(logprobs)) : (logprobs ?? []);
  const values = tokens.map((token) => isObject(token) && token.logprob);
  if (values.length === 0 || !values.every((value) => typeof value === 'number')) return undefined;
  // Rounding can put a certain token just above zero.
  return Math.min(1, Math.exp(values.reduce((sum, value) => sum + value)));
}

/** A row's even share of an amount. The shares are whole, and add up to it. */
export function shareOf(amount: number, row: number, rows: number): number {
  return Math.floor((amount + rows - 1 - row) / rows);
}

export function usageShare(usage: Usage, row: number, rows: number): Completion['usage'] {
  const [input, output] = [shareOf(usage.inputTokens, row, rows), shareOf(usage.outputTokens, row, rows)];
  const cached = usage.cacheReadTokens > 0 ? { cached_tokens: shareOf(usage.cacheReadTokens, row, rows) } : undefined;
  return {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: cached,
  };
}

/**
 * Finds the tokens of a field's value, cut to it. It reads the tokens' own text, in which a split character is spelt
 * otherwise than in the answer.
 */
function tokenFinder(logprobs: unknown[]): (field: string) => unknown[] {
  let length = 0;
  const tokens = logprobs.map((entry) => {
    const text = isObject(entry) && typeof entry.token === 'string' ? entry.token : '';
    length += text.length;
    return { entry, text, start: length - text.length, end: length };
  });
  const spans = spansOf(tokens.map(({ text }) => text).join(''));
  return (field) => {
    const [from, to] = spans.get(field) ?? [0, 0];
    return tokens
      .filter(({ start, end }) => end > from && start < to)
      .map(({ entry, text, start, end }) =>
        start >= from && end <= to
          ? entry
          : { ...Object(entry), token: text.slice(Math.max(0, from - start), to - start), bytes: null },
      );
  };
}

/** Where the value of each member stands in JSON text, by its dotted path. */
function spansOf(json: string): Map<string, Span> {
  const spans = new Map<string, Span>();
  const open: { key?: string; start?: number }[] = [];
  let lastString = '""';
  for (const { 0: token, index } of json.matchAll(STRING_OR_PUNCTUATION)) {
    const member = open.at(-1);
    if (token === '{' || token === '[') open.push({});
    else if (token[0] === '"') lastString = token;
    else if (!member) continue;
    else if (token === ':') Object.assign(member, { key: String(parseJson(lastString)), start: index + 1 });
    else {
      if (member.start !== undefined) spans.set(open.map(({ key }) => key).join('.'), [member.start, index]);
      if (token !== ',') open.pop();
    }
  }
  return spans;
}
