import { hash } from 'node:crypto';
import { shorten } from '../json';
import type { Choice } from '../providers/replies/answer';
import { asText, fieldAt, jsonOf } from '../providers/replies/fields';
import { type ExpectationSpec, unmet } from './expectations';

const USUAL_REASON_FIELDS = ['reason', 'reasoning', 'rationale', 'explanation'];
const MAX_REASON = 600;

export interface GateSpec {
  readonly expectations: ExpectationSpec[];
  /** The field that holds the model's own reason. */
  readonly reasonField?: string;
  readonly advisory?: boolean;
  /** False where the user has no way to state a waiver, so that no message offers one. */
  readonly isWaivable?: boolean;
  /** Recorded reasons, by the key of the verdict that each waives. */
  readonly waivers?: Record<string, string>;
}

export interface Verdict {
  readonly status: 'passed' | 'rejected' | 'unanswered';
  /** For each expectation that did not hold, what was expected and what came. */
  readonly unmet?: string[];
  /** Those expectations' places in the gate. */
  readonly missed?: number[];
  /** The model's own reason for a rejection. */
  readonly reason?: string;
  /** Why a verdict other than `passed` stops nothing. */
  readonly override?: Override;
}

export type Override = { readonly kind: 'advisory' } | { readonly kind: 'waived'; readonly reason: string };

/** Why something did not pass, without and with the words of the model or the provider. */
export interface Cause {
  readonly cause: string;
  readonly detail: string;
}

/** Judges an answer's choices, or the lack of an answer. */
export function judge(gate: GateSpec | undefined, key: string, choices: readonly Choice[] | undefined): Verdict {
  if (!choices) return { status: 'unanswered', override: overrideFor(gate, waiverKey(key, 'unanswered')) };
  const outcomes = gate?.expectations.map((expectation) => unmet(expectation, choices)) ?? [];
  if (!gate || !outcomes.some(Boolean)) return { status: 'passed' };
  return {
    status: 'rejected',
    unmet: outcomes.filter((outcome) => outcome !== undefined),
    missed: outcomes.flatMap((outcome, index) => (outcome ? [index] : [])),
    reason: reasonIn(gate, choices),
    override: overrideFor(gate, key),
  };
}

export function blocks({ status, override }: Verdict): boolean {
  return status !== 'passed' && override === undefined;
}

export function describeRejection({ unmet = [], reason }: Verdict): string {
  return `${unmet.join('; ')}${reason ? `. Its reason: ${reason}` : ''}`;
}

/** Each kind of verdict on a request has its own key, so that waiving an outage does not also waive a later no. */
export function waiverKey(requestKey: string, kind: 'rejected' | 'unanswered' | 'both'): string {
  return kind === 'rejected' ? requestKey : hash('sha256', `${kind} ${requestKey}`).slice(0, requestKey.length);
}

export function overrideFor(gate: GateSpec | undefined, key: string): Override | undefined {
  const reason = gate?.waivers?.[key];
  if (reason !== undefined) return { kind: 'waived', reason };
  return gate?.advisory ? { kind: 'advisory' } : undefined;
}

export function describeOverride(override: Override | undefined): string | undefined {
  return override?.kind === 'waived' ? `waived: ${override.reason}` : override?.kind;
}

export function isWaivable(gate: GateSpec | undefined): boolean {
  return gate !== undefined && gate.isWaivable !== false;
}

/** Words a verdict that stops a deployment or a run, with the key that would waive it. */
export function describeBlock(
  gate: GateSpec | undefined,
  status: Verdict['status'] | 'mixed',
  key: string,
  why: Cause,
): Cause {
  const lead =
    status === 'rejected' ? 'The model said no: ' : gate && status === 'unanswered' ? 'There was no answer: ' : '';
  const waiver = isWaivable(gate) ? ` To let it through once, waive the key ${key}.` : '';
  const sentence = (text: string): string => `${lead}${text.replace(/\.$/, '')}.${waiver}`;
  return { cause: sentence(why.cause), detail: sentence(why.detail) };
}

function reasonIn(gate: GateSpec, choices: readonly Choice[]): string | undefined {
  const dissenter = choices.find((choice) => gate.expectations.some((expectation) => unmet(expectation, [choice])));
  const json = dissenter && jsonOf(dissenter);
  const reason = (gate.reasonField ? [gate.reasonField] : USUAL_REASON_FIELDS)
    .map((name) => fieldAt(json, name))
    .find(Boolean);
  return reason === undefined ? undefined : shorten(asText(reason), MAX_REASON);
}
