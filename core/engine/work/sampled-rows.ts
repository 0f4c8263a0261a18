import type { OpenRow } from '../../storage/lines';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Sample, SavingsProgress, Trial } from '../../storage/records/savings';

/** The sample that is being asked, if one is. */
export function openSample({ savings }: PreparedRun): Sample | undefined {
  return savings?.decision ? undefined : savings?.samples.at(-1);
}

/** The places in a chunk of a sample's rows. A row comes once for each of its duplicates that was drawn. */
export function sampledRows({ savings, chunks }: PreparedRun, sample: number, chunk: number): number[] {
  const { samples, order = [] } = savings as SavingsProgress;
  const start = (parts: { rows: number }[], index: number): number =>
    parts.slice(0, index).reduce((sum, { rows }) => sum + rows, 0);
  const [first, end] = [start(chunks, chunk), start(chunks, chunk + 1)];
  return order
    .slice(start(samples, sample), start(samples, sample + 1))
    .flatMap((row) => (row >= first && row < end ? row - first : []));
}

/** Names a trial's lines among its row's, where each sample has its own. */
export function trialId(sample: number, { size, isCheaper }: Trial): string {
  return `${sample} ${isCheaper ? 'cheaper' : 'packed'} ${size}`;
}

export function trialOf({ savings }: PreparedRun, { trial: id }: OpenRow): Trial | undefined {
  const { samples = [] } = savings ?? {};
  return id === undefined
    ? undefined
    : samples.at(-1)?.trials.find((trial) => trialId(samples.length - 1, trial) === id);
}
