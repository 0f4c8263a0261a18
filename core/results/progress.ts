import { isPriced, type PreparedRun, settledAhead } from '../storage/records/prepared';
import type { Counts, Tally } from '../storage/records/tally';

/** How far a run under way has come. */
export interface RunProgress {
  readonly rows: number;
  /** Rows that need no call. */
  readonly settledAhead: number;
  readonly isPriced: boolean;
  readonly counts: Counts & Pick<Tally, 'retrying' | 'throttling'>;
}

export function progressOf(prepared: PreparedRun, counts: RunProgress['counts']): RunProgress {
  return {
    rows: prepared.rows,
    settledAhead: settledAhead(prepared) + (prepared.duplicates ?? 0),
    isPriced: isPriced(prepared),
    counts,
  };
}

export function rowsDone({ rows, settledAhead: ahead, counts }: RunProgress): number {
  return Math.min(rows, ahead + counts.answered + counts.failed);
}
