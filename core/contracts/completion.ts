import type { GateSpec } from '../gates/gate';
import type { JsonObject } from '../json';
import type { EndpointSpec } from '../providers/endpoints/spec';
import type { Price } from '../providers/prices/rates';
import type { AnswerSettings } from './answer-settings';

/** A `ChatCompletion` as plain data. Until its slots are filled, any text in it may hold one. */
export interface CompletionSpec extends AnswerSettings {
  readonly name: string;
  readonly endpoint: EndpointSpec;
  readonly properties: JsonObject;
  readonly revision?: string;
  readonly timeoutSeconds: number;
  readonly sensitive?: boolean;
  /** The list price where synth could look it up, or null for none; loading the list would add a third to a cold start. */
  readonly price?: Price | null;
  readonly gate?: GateSpec;
  /** Whether the default stack outputs exist. */
  readonly outputs: boolean;
  /** What the stack reads, by attribute name. */
  readonly readings: Record<string, Attribute>;
}

/** The attributes behind the default stack outputs. */
export const OUTPUT_ATTRIBUTES = { answer: 'Answer', json: 'Json', verdict: 'Verdict' } as const;

/** One value that a stack reads from a completion. */
export type Attribute =
  | { readonly of: 'address' | 'key' | 'verdict' | 'inputTokens' | 'outputTokens' | 'totalTokens' }
  | { readonly of: 'content' | 'finishReason'; readonly choice?: number }
  | { readonly of: 'field'; readonly path: string; readonly choice?: number }
  | { readonly of: 'toolArguments'; readonly tool: string; readonly path?: string; readonly choice?: number };
