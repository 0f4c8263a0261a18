import type { Failure } from '../../providers/replies/failures';

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;

/** How long to wait after the `tries`-th failed try. */
export function backoffMs(failure: Failure, tries: number): number {
  const backoff = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (tries - 1));
  return Math.max(failure.retryAfterMs ?? 0, backoff * (0.5 + Math.random() / 2));
}
