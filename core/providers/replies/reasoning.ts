/** How open models mark reasoning that their server leaves in the content: what opens it, and what closes it. */
const MARKERS: readonly (readonly [string, string])[] = [
  ...['think', 'thinking', 'thought', 'reasoning', 'seed:think'].map((tag) => [`<${tag}>`, `</${tag}>`] as const),
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
  ['<|channel|>analysis<|message|>', '<|channel|>final<|message|>'],
];
const MAY_OPEN = /^\s*[<[◁]/;
/** A closing tag with an answer after it. One that is quoted, or is part of a sentence or of JSON, closes nothing. */
const LONE_CLOSE = /<\/think>\r?\n|(?<![`'"\w] ?)<\/think> *(?=[\p{L}\p{N}{[])/u;

/** The content without the reasoning that leads it. Reasoning that never ends leaves nothing. */
export function withoutReasoning(content: string): string {
  let rest = content;
  while (MAY_OPEN.test(rest)) {
    const text = rest.trimStart();
    const [, close] = MARKERS.find(([open]) => text.startsWith(open)) ?? [];
    if (!close) break;
    const end = text.indexOf(close);
    rest = end < 0 ? '' : text.slice(end + close.length).trimStart();
  }
  if (rest.length < content.length) return rest;

  // Some chat templates put the opening tag in the prompt, so only the closing one is in the content.
  const end = /^\s*(\{\s*"|```)/.test(content) ? -1 : content.search(LONE_CLOSE);
  if (end < 0 || content.lastIndexOf('<think>', end) >= 0) return content;
  return content.slice(end + '</think>'.length).trimStart();
}
