import { Journal } from '../../storage/journal';
import { byRow, FailureLine } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { RunFiles } from '../../storage/run-files';
import { BUFFER_BYTES, rowPlaces } from './reuse';
import { loadIndex } from './split';

/**
 * Copies the answer or failure of the first of identical rows to the chunks of the others, so that results can be
 * written one chunk at a time. Starts at chunk `first`, and returns the chunk to go on from.
 */
export async function shareWithDuplicates(
  files: RunFiles,
  prepared: PreparedRun,
  attempt: number,
  first: number,
  shouldPause: () => boolean,
): Promise<number> {
  const index = await loadIndex(files, prepared);
  const placeOf = rowPlaces(prepared);
  const journal = new Journal(files);
  let start = prepared.chunks.slice(0, first).reduce((sum, { rows }) => sum + rows, 0);
  let chunk = first;
  for (const { rows } of prepared.chunks.slice(first)) {
    const repeated = [...Array(rows).keys()].filter((row) => index.hasRepeats(start + row));
    const answers = repeated.length > 0 ? byRow(await files.readAllAnswers(chunk)) : [];
    const failures = repeated.some((row) => !answers[row]) ? byRow(await files.readFinalFailures(attempt, chunk)) : [];
    for (const row of repeated) {
      const [answer, failedTry] = [answers[row]?.[0], failures[row]?.[0]];
      for (const repeat of answer || failedTry ? index.repeatsOf(start + row) : []) {
        const place = placeOf(repeat);
        if (answer) journal.append(`shared/answers/${attempt}`, place.chunk, answer.movedTo(place.row));
        else if (failedTry)
          journal.append(
            `shared/failures/${attempt}`,
            place.chunk,
            FailureLine.format({ ...failedTry, row: place.row }),
          );
        if (journal.bytes > BUFFER_BYTES) await journal.flush();
      }
    }
    start += rows;
    chunk++;
    if (shouldPause()) break;
  }
  await journal.flush();
  return chunk;
}
