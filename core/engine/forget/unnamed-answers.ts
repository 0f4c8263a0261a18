// Release 0.1.0 kept no ids once it had removed a run's rows. Where such a run has no results of its own, as on this
// machine, its answers must be recognised in other ways.

import type { SourceFile } from '../../datasets/rows';
import { readAnswer } from '../../providers/replies/answer';
import { readResults } from '../../results/read-back';
import { AnswerLine, linesOf } from '../../storage/lines';
import type { Edits } from './edits';
import type { Found } from './find';
import { isNumber } from './meaning';

/** What the answers in a file of results say. */
export interface Texts {
  /** The text of each wanted id that the file has. */
  readonly wanted: Map<string, string>;
  /** How many of its rows have each text. */
  readonly counts: Map<string, number>;
  /** Set where all its ids are numbers. */
  isNumbered: boolean;
}

export interface Clues {
  readonly ids: ReadonlySet<string>;
  /** The keys that the wanted rows have in other runs. */
  readonly keys: ReadonlySet<string>;
  readonly texts: Texts;
  /** Set where the user vouches that the results hold every row to keep. */
  readonly keepsOnlyListed: boolean;
}

export async function textsIn(files: SourceFile[], wanted: ReadonlySet<string>): Promise<Texts> {
  const texts: Texts = { wanted: new Map(), counts: new Map(), isNumbered: true };
  for (const file of files) {
    for await (const rows of readResults([file], { folder: false })) {
      for (const { values } of rows.filter((row) => 'values' in row)) {
        const [id, text] = [String(values.id), textOf(values.content, values.tool_calls)];
        if (wanted.has(id)) texts.wanted.set(id, text);
        count(texts.counts, text);
        texts.isNumbered &&= isNumber(id);
      }
    }
  }
  return texts;
}

/** Returns the wanted ids that it has dealt with, and the runs where answers remain that may be of such a row. */
export async function eraseUnnamedAnswers(
  edits: Edits,
  runs: Found[],
  { ids, keys, texts, keepsOnlyListed }: Clues,
): Promise<{ matched: string[]; unsureRuns: string[] }> {
  const surveys: Survey[] = [];
  for (const run of runs) surveys.push(await survey(run, texts));
  const ofWanted = new Set(texts.wanted.values());
  const inAllRuns = (text: string): number => surveys.reduce((sum, { counts }) => sum + (counts.get(text) ?? 0), 0);
  const [unsureRuns, keptTexts] = [[] as string[], new Set<string>()];
  let hasErasedUnlisted = false;
  for (const { run, parts, counts, isOfFile } of surveys) {
    let isUnsure = false;
    for (const key of parts) {
      await edits.lines(key, (line) => {
        const answer = linesOf(Buffer.from(line), AnswerLine)[0] as AnswerLine;
        const text = textOfAnswer(answer);
        // A text that another row has too says nothing of this one.
        const isWanted =
          ofWanted.has(text) && texts.counts.get(text) === 1 && (isOfFile ? counts.get(text) : inAllRuns(text)) === 1;
        const isUnlisted = keepsOnlyListed && isOfFile && !texts.counts.has(text);
        hasErasedUnlisted ||= isUnlisted;
        if (run.variables || isWanted || isUnlisted || keys.has(answer.key)) return undefined;
        if (ofWanted.has(text)) keptTexts.add(text);
        isUnsure ||= ofWanted.has(text) || !(keepsOnlyListed && isOfFile);
        return line;
      });
    }
    if (isUnsure) unsureRuns.push(run.files.id);
  }
  const isDealtWith = (text?: string): boolean => (text === undefined ? hasErasedUnlisted : !keptTexts.has(text));
  return { matched: [...ids].filter((id) => isDealtWith(texts.wanted.get(id))), unsureRuns };
}

interface Survey {
  readonly run: Found;
  readonly parts: string[];
  /** How many of its answers have each of the file's texts. */
  readonly counts: Map<string, number>;
  readonly isOfFile: boolean;
}

/** A run is of the file's dataset if most of its answers, and at least two, each match one row. Labels match many. */
async function survey(run: Found, texts: Texts): Promise<Survey> {
  const { store, keys } = run.files;
  const parts = (await store.list(keys.folder('answers'))).map(({ key }) => key);
  const counts = new Map<string, number>();
  let answers = 0;
  for (const key of parts) {
    for (const text of linesOf(await store.read(key), AnswerLine).map(textOfAnswer)) {
      answers++;
      if (texts.counts.has(text)) count(counts, text);
    }
  }
  const pairs = [...counts].filter(([text, times]) => times === 1 && texts.counts.get(text) === 1).length;
  return { run, parts, counts, isOfFile: pairs >= 2 && pairs > answers / 2 };
}

function count(counts: Map<string, number>, text: string): void {
  counts.set(text, (counts.get(text) ?? 0) + 1);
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
