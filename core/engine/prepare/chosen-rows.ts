import type { RunSpec } from '../../contracts/run';
import { chooseFiles } from '../../datasets/formats';
import { type ReadOptions, readDataset } from '../../datasets/read';
import type { Row, SourceFile } from '../../datasets/rows';
import { sampleOf } from './sample';

export interface NumberedRow {
  readonly row: Row;
  /** In the whole dataset, from 0. */
  readonly number: number;
}

export interface RowChoice {
  /** How many of the run's rows to pass over. */
  readonly start?: number;
  /** Leaves out the others of the run's rows, which count from 0. */
  only?(row: number): boolean;
}

/** The rows that a run takes from its dataset: all of them, the first, or a sample. No batch is empty. */
export async function* chosenRows(
  { firstRows = Number.POSITIVE_INFINITY, sample }: Pick<RunSpec, 'firstRows' | 'sample'>,
  listed: SourceFile[],
  options: ReadOptions,
  { start = 0, only }: RowChoice,
): AsyncIterable<NumberedRow[]> {
  const { files, format } = chooseFiles(listed, options);
  if (sample && format === 'documents') {
    // A document is named by its path, so those that are not chosen need not be opened.
    const chosen = Array.from(sampleOf(files.length, sample), (number) => files[number] as SourceFile);
    return yield* chosenRows({ firstRows }, chosen, options, { start, only });
  }
  const numbers = sample && sampleOf(await countRows(listed, options), sample);
  const end = Math.min(firstRows, numbers?.length ?? firstRows);
  let taken = start;
  let next = numbers?.[start] ?? start;
  if (numbers && taken >= end) return;
  for await (const rows of readDataset(listed, { ...options, skipRows: next })) {
    const chosen: NumberedRow[] = [];
    for (const row of rows) {
      const number = next++;
      if (taken >= end || (numbers && numbers[taken] !== number)) continue;
      if (only?.(taken) ?? true) chosen.push({ row, number });
      taken++;
    }
    if (chosen.length > 0) yield chosen;
    if (taken >= end) return;
  }
}

async function countRows(listed: SourceFile[], options: ReadOptions): Promise<number> {
  let count = 0;
  for await (const rows of readDataset(listed, { ...options, allColumns: false })) count += rows.length;
  return count;
}
