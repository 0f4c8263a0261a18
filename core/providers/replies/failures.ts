import { QuotingError } from '../../errors';
import { shorten } from '../../json';

interface FailureKind {
  /** How many tries a request gets while it fails this way. */
  readonly tries: number;
  /** Whom it concerns: this request, every request, or maybe either. */
  readonly scope: 'request' | 'endpoint' | 'either';
  /** Whether the provider may have charged for the call. */
  readonly billed: boolean;
}

export const FAILURE_KINDS = {
  throttled: { tries: Number.POSITIVE_INFINITY, scope: 'endpoint', billed: false },
  server_error: { tries: 10, scope: 'either', billed: false },
  unreachable: { tries: 5, scope: 'either', billed: false },
  interrupted: { tries: 8, scope: 'either', billed: true },
  timed_out: { tries: 2, scope: 'either', billed: true },
  // A new IAM grant takes some seconds to spread.
  not_granted: { tries: 6, scope: 'either', billed: false },
  unauthorized: { tries: 1, scope: 'endpoint', billed: false },
  no_credit: { tries: 1, scope: 'endpoint', billed: false },
  over_budget: { tries: 1, scope: 'endpoint', billed: false },
  wrong_address: { tries: 1, scope: 'endpoint', billed: false },
  forbidden: { tries: 1, scope: 'either', billed: false },
  not_found: { tries: 1, scope: 'either', billed: false },
  not_a_completion: { tries: 1, scope: 'either', billed: true },
  bad_request: { tries: 1, scope: 'request', billed: false },
  too_large: { tries: 1, scope: 'request', billed: false },
  prompt_filtered: { tries: 1, scope: 'request', billed: false },
  refused: { tries: 1, scope: 'request', billed: true },
  truncated: { tries: 1, scope: 'request', billed: true },
  missing: { tries: 1, scope: 'request', billed: true },
  empty: { tries: 1, scope: 'request', billed: true },
  schema_mismatch: { tries: 1, scope: 'request', billed: true },
  tool_mismatch: { tries: 1, scope: 'request', billed: true },
  not_kept: { tries: 1, scope: 'request', billed: true },
} as const satisfies Record<string, FailureKind>;

export type FailureCode = keyof typeof FAILURE_KINDS;

/** Whether such a failure is about one row's own content, however many rows have it. */
export function isAboutContent(code: string): boolean {
  return code === 'refused' || code === 'prompt_filtered' || code === 'too_large';
}

/** Whether the same request is likely to fail in this way again. A row that a batch lost is not. */
export function isRowsOwn({ code }: { code: FailureCode }): boolean {
  return FAILURE_KINDS[code].scope === 'request' && code !== 'missing';
}

/** What to do about each kind of failure. */
export type Fixes = Partial<Record<FailureCode, string>>;

/** Why a call gave no answer. */
export interface Failure {
  readonly code: FailureCode;
  /** The cause and the fix, in our own words. */
  readonly summary: string;
  /** The provider's or the model's words, which may quote the prompt or the answer. */
  readonly detail?: string;
  readonly retryAfterMs?: number;
  /** Set where the limit met is on how much may wait in batches, and not on a rate. */
  readonly isQueueFull?: true;
  /** Set where a guardrail or a content filter blocked the answer, so that no other model should be asked. */
  readonly isGuardrailBlock?: true;
  /** The HTTP status, where the reply was an error. */
  readonly status?: number;
}

/** Stands for a good answer from a cheap way, where the model was unsure or the call was a trial. No row ends with it. */
export const NOT_KEPT: Failure = { code: 'not_kept', summary: 'The answer was not kept' };

const MAX_DETAIL = 600;

export function describeFailure({ summary, detail }: Failure): string {
  return detail ? `${summary} [${shorten(detail.replace(/\s+/g, ' ').trim(), MAX_DETAIL)}]` : summary;
}

/** The model gave no usable answer. */
export class NoAnswerError extends QuotingError {
  public constructor(public readonly failure: Failure) {
    super(failure.summary, describeFailure(failure), failure.code);
  }
}
