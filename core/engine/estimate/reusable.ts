import type { Store } from '../../storage/store';
import type { KeyIndex } from '../prepare/key-index';
import { earlierAnswers } from '../prepare/reuse';

/** The earlier runs that a new one would reuse. */
export interface Ledger {
  readonly store: Store;
  /** Newest first. */
  readonly runs: string[];
  /** Epoch seconds. */
  readonly boughtSince: number;
  /** Whether it belongs to this job alone, so that even answers to an older prompt show how long new ones will be. */
  readonly isOwn: boolean;
}

export interface Held {
  /** A byte per row: whether it has an answer. */
  readonly rows: Uint8Array;
  readonly count: number;
  /** The mean output of earlier answers in tokens, which is unknown where there are none. */
  readonly usualOutput: number;
}

/** Finds the rows that a run would not buy again. It only reads. */
export async function heldRows(index: KeyIndex, ledger: Ledger): Promise<Held> {
  const rows = new Uint8Array(index.size);
  const isOpen = (row: number): boolean => rows[row] === 0;
  const output = { answers: 0, tokens: 0 };
  const needsExample = (): boolean => ledger.isOwn && output.answers === 0;
  let count = 0;

  const cursor = { runs: [...ledger.runs], chunk: 0 };
  for await (const answers of earlierAnswers(ledger, cursor, (keys) => needsExample() || index.hasAny(keys, isOpen))) {
    const areExamples = needsExample();
    for (const { key, boughtAt, outputTokens } of answers) {
      const row = index.find(key);
      const isReused = isOpen(row) && boughtAt >= ledger.boughtSince;
      if (isReused) {
        rows[row] = 1;
        count++;
      }
      // A server that reports no usage leaves zeros.
      if ((isReused || areExamples) && outputTokens > 0) {
        output.answers++;
        output.tokens += outputTokens;
      }
    }
    if (count === index.size) break;
  }
  return { rows, count, usualOutput: output.tokens / output.answers };
}
