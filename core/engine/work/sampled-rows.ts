import type { FailedTry, OpenRow } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { OpenSample, Trial } from '../../storage/records/savings';

/** The places in a chunk of the open sample's rows. A row comes once for each of its duplicates that was drawn. */
export function sampledRows({ savings, chunks }: PreparedRun, chunk: number): number[] | undefined {
  if (!savings?.sample) return undefined;
  const first = chunks.slice(0, chunk).reduce((sum, { rows }) => sum + rows, 0);
  const end = first + (chunks[chunk]?.rows ?? 0);
  return savings.order?.slice(0, savings.sample.rows).flatMap((row) => (row >= first && row < end ? row - first : []));
}

/** Names a trial's lines among its row's, where each sample has its own. */
export function trialId({ number }: OpenSample, { size, isCheaper }: Trial): string {
  return `${number} ${isCheaper ? 'cheaper' : 'packed'} ${size}`;
}

export function trialOf(sample: OpenSample, { trial: id }: OpenRow): Trial | undefined {
  return sample.trials.find((trial) => trialId(sample, trial) === id);
}

/**
 * The trials that a row with these tries can have now. A run packs the rows of which the cheaper model is unsure with
 * each other, so a test of both models waits for the cheaper one, and then does the same.
 */
export function openTrials(sample: OpenSample, tries: FailedTry[] = []): Pick<OpenRow, 'trial' | 'isUnsure'>[] {
  const { trials, unsureBelow } = sample;
  const endOf = (trial: Trial) => tries.find((tried) => tried.trial === trialId(sample, trial) && !tried.next);
  const [cheaperEnd] = trials.filter(({ isCheaper }) => isCheaper).map(endOf);
  return trials.flatMap((trial) => {
    const waits = unsureBelow !== undefined && !trial.isCheaper;
    if (endOf(trial) || (waits && !cheaperEnd)) return [];
    return { trial: trialId(sample, trial), isUnsure: waits && (cheaperEnd?.confidence ?? 0) < unsureBelow };
  });
}
