import { hash, randomBytes } from 'node:crypto';

export const RUN_ID = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})Z-[0-9a-f]{8}$/;

/** Sorts by time, so that recent runs are found by their names alone. */
export function newRunId(time = new Date(), suffix = randomBytes(4).toString('hex')): string {
  return `${time.toISOString().replace(/[-:.]/g, '')}-${suffix}`;
}

/** How the id of the run that an execution starts will end. */
export function runSuffixOf(execution: string): string {
  return hash('sha256', execution).slice(0, 8);
}

export function timeOfRun(id: string): number {
  return Date.parse(id.replace(RUN_ID, '$1-$2-$3T$4:$5:$6.$7Z'));
}
