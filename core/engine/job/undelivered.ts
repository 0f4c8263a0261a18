import pMap from 'p-map';
import { timeOfRun } from '../../contracts/run-id';
import type { JobRun } from '../../storage/job-files';
import type { PreparedRun } from '../../storage/records/prepared';
import { STORE_CONCURRENCY } from '../../storage/run-files';
import { KEY_BYTES } from '../prepare/key-index';
import { loadIndex } from '../prepare/split';

/** How another run fared with a delivery. */
export interface Outcome {
  readonly run: JobRun;
  readonly hasSent: boolean;
  /** Set where it had the delivery, and did not see it through. */
  readonly hasFailed: boolean;
}

/**
 * Tells whether a reused answer is yet to be delivered: a run that failed to deliver bought it, and no run has sent
 * its row since. Times are in epoch seconds, as answers have them.
 */
export async function undelivered(
  run: JobRun,
  prepared: PreparedRun,
  name: string,
  outcomes: Outcome[],
): Promise<(key: string, boughtAt: number) => boolean> {
  const spansOf = (some: Outcome[]) => pMap(some, spanOf, { concurrency: STORE_CONCURRENCY });
  const failed = (await spansOf(outcomes.filter(({ hasFailed }) => hasFailed))).filter(
    ({ end }) => end >= (prepared.oldestAnswer ?? 0),
  );
  if (failed.length === 0) return () => false;

  const since = failed.reduce((first, { start }) => Math.min(first, start), Number.POSITIVE_INFINITY);
  const index = await loadIndex(run, prepared);
  const sentBy = new Uint32Array(prepared.rows);
  const noteSent = async ({ other, end }: Span): Promise<void> => {
    for (const chunk of end < since ? [] : ((await other.findPrepared())?.chunks.keys() ?? [])) {
      const arrived = await other.store.read(other.keys.delivery(name, chunk));
      const keys = arrived && (await other.store.read(other.keys.chunk('keys', chunk)));
      for (let place = 0; arrived && keys && place < arrived.length; place++) {
        const row = arrived[place] ? index.find(keys.toString('hex', place * KEY_BYTES, (place + 1) * KEY_BYTES)) : -1;
        if (row >= 0) sentBy[row] = Math.max(sentBy[row] as number, end);
      }
    }
  };
  await pMap(await spansOf(outcomes.filter(({ hasSent }) => hasSent)), noteSent, { concurrency: STORE_CONCURRENCY });
  return (key, boughtAt) =>
    (sentBy[index.find(key)] ?? 0) < boughtAt && failed.some(({ start, end }) => start <= boughtAt && boughtAt <= end);
}

interface Span {
  readonly other: JobRun;
  readonly start: number;
  readonly end: number;
}

async function spanOf({ run: other }: Outcome): Promise<Span> {
  const summary = await other.findSummary();
  const end = summary ? Date.parse(summary.finishedAt) : Date.now();
  return { other, start: Math.floor(timeOfRun(other.id) / 1000), end: Math.floor(end / 1000) };
}
