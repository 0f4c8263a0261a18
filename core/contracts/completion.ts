import type { GateSpec } from '../gates/gate';
import type { JsonObject } from '../json';
import type { EndpointSpec } from '../providers/endpoints/spec';
import type { Price } from '../providers/prices/rates';
import type { AnswerSettings } from './answer-settings';
import type { StandInSpec } from './stand-in';

export const DEFAULT_TIMEOUT_SECONDS = 600;
/** Leaves Lambda time to reply. */
export const MAX_TIMEOUT_SECONDS = 840;

/** A `ChatCompletion` as plain data. Until its slots are filled, any text in it may hold one. */
export interface CompletionSpec extends AnswerSettings {
  readonly name: string;
  readonly endpoint: EndpointSpec;
  readonly properties: JsonObject;
  readonly revision?: string;
  readonly timeoutSeconds: number;
  readonly sensitive?: boolean;
  /** Replaces the list price. Null is no price. */
  readonly price?: Price | null;
  readonly gate?: GateSpec;
  readonly whenUnanswered?: StandInSpec;
  /** Whether the default stack outputs exist. */
  readonly outputs: boolean;
  /** The only ones among them that a hand-written resource gets. */
  readonly listedOutputs?: string[];
  /** What the stack reads, by attribute name. */
  readonly readings: Record<string, Attribute>;
  readonly exports?: Export[];
}

/** A stack's export that holds some of the readings. */
export interface Export {
  /** The output's logical id. */
  readonly output: string;
  readonly attributes: string[];
  /** The length of the fixed text around them. */
  readonly fixedLength: number;
}

/** The attributes behind the default stack outputs. */
export const OUTPUT_ATTRIBUTES = { answer: 'Answer', json: 'Json', verdict: 'Verdict' } as const;

/** Whether a deploy can succeed with a verdict other than `passed`, so that an output should show it. */
export function hasVerdict({ gate, whenUnanswered }: Pick<CompletionSpec, 'gate' | 'whenUnanswered'>): boolean {
  return Boolean(gate ?? whenUnanswered);
}

/** One value that a stack reads from a completion. */
export type Attribute =
  | { readonly of: 'address' | 'key' | 'verdict' | 'inputTokens' | 'outputTokens' | 'totalTokens' }
  | { readonly of: 'content' | 'finishReason'; readonly choice?: number }
  | { readonly of: 'field'; readonly path: string; readonly choice?: number }
  | { readonly of: 'toolArguments'; readonly tool: string; readonly path?: string; readonly choice?: number };
