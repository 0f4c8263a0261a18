export interface CallSize {
  promptCharacters: number;
  /** The most tokens that all of the call's choices may hold. */
  outputCap: number | undefined;
}

/** Names are in lower case. */
export type ReplyHeaders = Record<string, string | string[] | undefined>;

export interface Feedback {
  /** A failure (5xx, reset, timeout) or a rejection (4xx for that row) says nothing about speed. */
  outcome: 'answered' | 'throttled' | 'failed' | 'rejected';
  headers: ReplyHeaders;
  retryAfterMs?: number;
  usage?: { inputTokens: number; outputTokens: number };
}

/** What a quota may count, for one call or a sum of calls. Tokens are estimates. */
export interface Load {
  readonly calls: number;
  readonly inputTokens: number;
  /** The most that the answers may hold. */
  readonly outputTokens: number;
  readonly likelyOutputTokens: number;
}

/** The pacer's counters when a call was sent, which is the moment that its reply's headers describe. */
export interface Ticket {
  readonly sentAt: number;
  readonly size: CallSize;
  readonly load: Load;
  /** Every call so far, this one included. */
  readonly sent: Load;
  /** Other calls in flight. */
  readonly inFlight: number;
  /** Refusals received so far. */
  readonly refusals: number;
}

export const NO_LOAD: Load = { calls: 0, inputTokens: 0, outputTokens: 0, likelyOutputTokens: 0 };

export function addLoads(a: Load, b: Load): Load {
  return {
    calls: a.calls + b.calls,
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    likelyOutputTokens: a.likelyOutputTokens + b.likelyOutputTokens,
  };
}
