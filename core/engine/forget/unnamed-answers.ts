// Release 0.1.0 kept no ids once it had removed a run's rows. Where such a run has no results of its own, as on this
// machine, its answers must be recognised in other ways.

import type { SourceFile } from '../../datasets/rows';
import { readAnswer } from '../../providers/replies/answer';
import { readResults } from '../../results/read-back';
import { AnswerLine, linesOf } from '../../storage/lines';
import { KEY_BYTES } from '../prepare/key-index';
import type { Edits } from './edits';
import type { Found } from './find';

/** What the answers in a file of results say. */
export interface Texts {
  readonly ofWanted: Set<string>;
  readonly ofOthers: Set<string>;
  /** The wanted ids that the file has. */
  readonly ids: Set<string>;
}

export interface Clues {
  readonly ids: ReadonlySet<string>;
  /** The keys that the wanted rows have in other runs. */
  readonly keys: Set<string>;
  readonly texts: Texts;
  /** Set where the user vouches that the results hold every row to keep. */
  readonly keepsOnlyListed: boolean;
}

export async function textsIn(files: SourceFile[], wanted: ReadonlySet<string>): Promise<Texts> {
  const texts: Texts = { ofWanted: new Set(), ofOthers: new Set(), ids: new Set() };
  for (const file of files) {
    for await (const rows of readResults([file], { folder: false })) {
      for (const { values } of rows.filter((row) => 'values' in row)) {
        const { id, content, tool_calls: calls } = values;
        const isWanted = wanted.has(String(id));
        if (isWanted) texts.ids.add(String(id));
        texts[isWanted ? 'ofWanted' : 'ofOthers'].add(textOf(content, calls));
      }
    }
  }
  return texts;
}

export async function keysOf(found: Found[]): Promise<Set<string>> {
  const all = new Set<string>();
  for (const { files, places, prepared } of found) {
    for (const [chunk, rows] of places) {
      const keys = await files.store.read(files.keys.chunk('keys', chunk));
      // On this machine, a run that reused answers lists only the keys of those that it bought.
      if (keys?.length !== (prepared?.chunks[chunk]?.rows ?? 0) * KEY_BYTES) continue;
      for (const row of rows) all.add(keys.toString('hex', row * KEY_BYTES, (row + 1) * KEY_BYTES));
    }
  }
  return all;
}

/** Returns the wanted ids that it could look up, and whether answers remain that may be of such a row. */
export async function eraseUnnamedAnswers(
  edits: Edits,
  { files, prepared, variables }: Found,
  { ids, keys, texts, keepsOnlyListed }: Clues,
): Promise<{ matched: string[]; isUnsure: boolean }> {
  const { idColumn, sample } = prepared?.spec ?? {};
  const isRowNumber = (id: string): boolean => /^[1-9]\d*$/.test(id) && Number(id) <= (prepared?.rows ?? 0);
  const numbers = idColumn || sample ? [] : [...ids].filter((id) => isRowNumber(id) && !texts.ids.has(id));
  const places = new Set(keepsOnlyListed ? [] : numbers.map((id) => Number(id) - 1));
  const parts: { key: string; start: number }[] = [];
  let isListed = false;
  let start = 0;
  for (const chunk of (await files.store.folders(files.keys.folder('answers'))).map(Number)) {
    start = prepared?.chunks.slice(0, chunk).reduce((sum, { rows }) => sum + rows, 0) ?? 0;
    for (const { key } of await files.store.list(files.keys.chunk('answers', chunk, ''))) parts.push({ key, start });
    isListed ||= keepsOnlyListed && (await files.readAnswers('answers', chunk)).some((answer) => isIn(texts, answer));
  }
  let remaining = 0;
  for (const { key, start } of parts) {
    await edits.lines(key, (line) => {
      const answer = linesOf(Buffer.from(line), AnswerLine)[0] as AnswerLine;
      const text = textOfAnswer(answer);
      // An answer that another row has too says nothing of this one.
      const isByText = (isListed || texts.ofWanted.has(text)) && !texts.ofOthers.has(text);
      if (variables || isByText || keys.has(answer.key) || places.has(start + answer.row)) return undefined;
      remaining++;
      return line;
    });
  }
  const isSure = isListed || remaining === 0 || (idColumn === '' && !sample);
  return { matched: places.size > 0 ? numbers : [], isUnsure: !isSure };
}

function isIn({ ofWanted, ofOthers }: Texts, answer: AnswerLine): boolean {
  const text = textOfAnswer(answer);
  return ofWanted.has(text) || ofOthers.has(text);
}

function textOfAnswer(line: AnswerLine): string {
  const completion = line.parse();
  const answer = completion && readAnswer(completion);
  return textOf(answer?.content, answer?.toolCalls);
}

/** CSV holds tool calls as JSON text. */
function textOf(content: unknown, calls: unknown): string {
  const json = typeof calls === 'string' ? calls : JSON.stringify(calls ?? []);
  return `${content ?? ''}${json === '[]' ? '' : json}`;
}
