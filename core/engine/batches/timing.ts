import { type BatchApiSpec, LONGEST_WAIT_SECONDS, liveSecondsOf } from '../../providers/endpoints/batch-api';
import { isLoopback } from '../../providers/endpoints/urls';

/** Azure asks for a minute between polls. An emulator on this machine has no such need. */
const POLL_MS = { shortest: 60_000, longest: 300_000, onThisMachine: 200 };

/** Nothing more can be done for this long. */
export interface Wait {
  readonly waitMs: number;
}

/** When a run that began at `startedAt` gives up on its batches. Both are in epoch milliseconds. */
export function cancelTimeOf(spec: BatchApiSpec, startedAt: number): number {
  const seconds = spec.deadlineSeconds ? spec.deadlineSeconds - liveSecondsOf(spec) : LONGEST_WAIT_SECONDS;
  return startedAt + seconds * 1000;
}

/** Until the next poll. Polls slow down with age, so that an execution's history never fills, but not past `cancelAt`. */
export function waitFor(service: URL, startedAt: number, cancelAt: number): Wait {
  if (isLoopback(service)) return { waitMs: POLL_MS.onThisMachine };
  const now = Date.now();
  return { waitMs: Math.max(POLL_MS.shortest, Math.min(POLL_MS.longest, (now - startedAt) / 20, cancelAt - now)) };
}
