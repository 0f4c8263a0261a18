import type { RunSpec } from '../../contracts/run';
import { chooseFiles } from '../../datasets/formats';
import type { ReadOptions } from '../../datasets/read';
import type { NumberedRow, SourceFile } from '../../datasets/rows';
import { sampleOf } from './sample';
import { type Selecting, selectedRows, selectsRows } from './selected-rows';

export interface RowChoice {
  /** How many of the run's rows to pass over. */
  readonly start?: number;
  /** Leaves out the others of the run's rows, which count from 0. */
  only?(row: number): boolean;
}

/** The rows that a run takes of those that it selects: all of them, the first, or a sample. No batch is empty. */
export async function* chosenRows(
  spec: RunSpec,
  listed: SourceFile[],
  options: ReadOptions,
  choice: RowChoice & Omit<Selecting, 'skip'>,
): AsyncIterable<NumberedRow[]> {
  const { firstRows = Number.POSITIVE_INFINITY, sample } = spec;
  const { start = 0, only, idsOf } = choice;
  const { files, format } = chooseFiles(listed, options);
  if (sample && format === 'documents' && !selectsRows(spec)) {
    // A document is named by its path, so those that are not chosen need not be opened.
    const chosen = Array.from(sampleOf(files.length, sample), (number) => files[number] as SourceFile);
    return yield* chosenRows({ ...spec, sample: undefined }, chosen, options, choice);
  }
  const all = () => selectedRows(spec, listed, { ...options, allColumns: false }, { skip: 0, idsOf });
  const places = sample && sampleOf(await countRows(all()), sample);
  const end = Math.min(firstRows, places?.length ?? firstRows);
  let taken = start;
  let next = places?.[start] ?? start;
  if (places && start > 0 && taken >= end) return;
  for await (const rows of selectedRows(spec, listed, options, { ...choice, skip: next })) {
    const chosen: NumberedRow[] = [];
    for (const row of rows) {
      const place = next++;
      if (taken >= end || (places && places[taken] !== place)) continue;
      if (only?.(taken) ?? true) chosen.push(row);
      taken++;
    }
    if (chosen.length > 0) yield chosen;
    if (taken >= end) return;
  }
}

async function countRows(batches: AsyncIterable<NumberedRow[]>): Promise<number> {
  let count = 0;
  for await (const rows of batches) count += rows.length;
  return count;
}
