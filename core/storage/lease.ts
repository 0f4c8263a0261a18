import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../errors';
import { Lock } from './lock';
import type { Holder } from './records/job';
import type { Store } from './store';

const RENEW_MS = 5000;
const TERM_MS = 15_000;
const POLL_MS = 250;

export interface LeaseHolder {
  /** Absent in Lambda, where sandboxes share host names and process ids. */
  readonly process?: { readonly host: string; readonly id: number };
  readonly until: number;
}

export interface LeaseOptions {
  /** When to give up waiting, in epoch milliseconds. */
  readonly deadline?: number;
  readonly onWait?: () => void;
  readonly signal?: AbortSignal;
  /** For a job's lock, which its executions hold for as long as they run. */
  readonly isRunning?: (execution: string) => Promise<boolean>;
}

/** Runs `work` while no other process does. A holder that dies stops renewing, and its lease runs out. */
export async function withLease<Result>(
  store: Store,
  prefix: string,
  { deadline = Number.POSITIVE_INFINITY, onWait, signal, isRunning }: LeaseOptions,
  work: (isLost: () => Promise<boolean>) => Promise<Result>,
): Promise<Result> {
  const lock = new Lock<LeaseHolder | Holder>(store, prefix);
  const hasEnded = async (holder: LeaseHolder | Holder): Promise<boolean> =>
    'until' in holder ? hasLeaseEnded(holder) : isRunning !== undefined && !(await isRunning(holder.execution));
  let claim = await lock.tryAcquire(thisProcess(), hasEnded);
  if ('heldBy' in claim) onWait?.();
  while ('heldBy' in claim) {
    if (Date.now() > deadline || signal?.aborted)
      throw new UserError('Another run is still at work on the same answers; try again', { code: 'busy' });
    await sleep(POLL_MS);
    claim = await lock.tryAcquire(thisProcess(), hasEnded);
  }

  const { generation } = claim;
  // A renewal or release that fails only lets the lease run out, which must not undo the work.
  let renewal = Promise.resolve();
  const renewing = setInterval(() => {
    renewal = renewal.then(() => lock.update(generation, thisProcess())).catch(() => {});
  }, RENEW_MS);
  try {
    return await work(() => lock.isTakenOver(generation));
  } finally {
    clearInterval(renewing);
    await renewal.then(() => lock.release(generation, thisProcess())).catch(() => {});
  }
}

export async function isLeased(store: Store, prefix: string): Promise<boolean> {
  const current = await new Lock<LeaseHolder>(store, prefix).current();
  return current !== undefined && !current.released && !hasLeaseEnded(current.holder);
}

function thisProcess(): LeaseHolder {
  const inLambda = 'AWS_LAMBDA_FUNCTION_NAME' in process.env;
  return { process: inLambda ? undefined : { host: hostname(), id: process.pid }, until: Date.now() + TERM_MS };
}

export function hasLeaseEnded({ process: holder, until }: LeaseHolder): boolean {
  return until < Date.now() || (holder?.host === hostname() && !isAlive(holder.id));
}

function isAlive(processId: number): boolean {
  try {
    return process.kill(processId, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
