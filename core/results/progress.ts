import { isPriced, type PreparedRun, settledAhead } from '../storage/records/prepared';
import { type Counts, sumCounts, type Tally } from '../storage/records/tally';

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

/** Follows a run in one process. Each of its rounds has a tally of its own, so it adds up what they report as new. */
export function progressCounter(): (event: { prepared: PreparedRun; added: Counts; tally?: Tally }) => RunProgress {
  let counts = sumCounts([]);
  return ({ prepared, added, tally }) => {
    counts = sumCounts([counts, added]);
    return progressOf(prepared, { ...counts, retrying: tally?.retrying, throttling: tally?.throttling });
  };
}

export function rowsDone({ rows, settledAhead: ahead, counts }: RunProgress): number {
  return Math.min(rows, ahead + counts.answered + counts.failed);
}
