// Keeps the rows' texts within what a browser opens quickly.

import type { Message, ReportRow } from './data';

const MAX_CHARACTERS = 8_000_000;
const CUT = '… [cut to fit this page]';
const MIN_OPENING = 80;
/** So few rows cost little in full, and may begin alike by chance. */
const MIN_ROWS = 20;

/** What each message begins with in all these prompts, such as the instructions. The page holds it once. */
export function openingsOf(prompts: Message[][]): string[] {
  const [first = []] = prompts;
  if (prompts.length < MIN_ROWS) return [];
  const openings = first.map(({ text }, index) => {
    let opening = text;
    for (const prompt of prompts) {
      const other = prompt[index]?.text ?? '';
      if (other.startsWith(opening)) continue;
      let length = 0;
      while (opening[length] === other[length]) length++;
      opening = opening.slice(0, length);
    }
    // A word that is split could not be searched for.
    if (opening !== text) opening = opening.slice(0, Math.max(opening.lastIndexOf(' '), opening.lastIndexOf('\n')) + 1);
    return opening.length < MIN_OPENING ? '' : opening;
  });
  return openings.every((opening, index) => opening === first[index]?.text) ? [] : openings;
}

export function withoutOpenings(prompt: Message[], openings: string[]): Message[] {
  return prompt.map(({ role, text }, index) => {
    const opening = openings[index];
    return opening && text.startsWith(opening)
      ? { role, text: text.slice(opening.length), hasOpening: true }
      : { role, text };
  });
}

/** Cuts the longest texts, and only if all of them together are too long. */
export function fitTexts(rows: ReportRow[]): void {
  const lengths: number[] = [];
  mapTexts(rows, (text) => {
    lengths.push(text.length);
    return text;
  });
  const limit = longestThatFits(lengths);
  // A slice would keep the whole text in memory, so it is copied.
  const cut = (text: string): string => Buffer.from(text.slice(0, Math.max(0, limit - CUT.length)) + CUT).toString();
  if (Number.isFinite(limit)) mapTexts(rows, (text) => (text.length > limit ? cut(text) : text));
}

function longestThatFits(lengths: number[]): number {
  let left = MAX_CHARACTERS;
  for (const [index, length] of Uint32Array.from(lengths).sort().entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return Number.POSITIVE_INFINITY;
}

function mapTexts(rows: ReportRow[], map: (text: string) => string): void {
  for (const row of rows) {
    for (const message of row.prompt ?? []) message.text = map(message.text);
    for (const name of ['answer', 'error', 'carried'] as const) row[name] &&= map(row[name]);
  }
}
