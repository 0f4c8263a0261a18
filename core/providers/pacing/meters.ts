import type { Load, ReplyHeaders } from './calls';

/** A quota that providers advertise: its headers, and what it counts. */
export interface Meter {
  readonly limitHeader: string;
  readonly remainingHeader: string;
  readonly unit: 'requests' | 'tokens';
  readonly cost: (load: Load) => number;
}

type Count = Pick<Meter, 'unit' | 'cost'>;

const REQUESTS: Count = { unit: 'requests', cost: (load) => load.calls };
export const TOKENS: Count = { unit: 'tokens', cost: (load) => load.inputTokens + load.outputTokens };

const openAi = (name: string, count: Count): Meter => ({
  limitHeader: `x-ratelimit-limit-${name}`,
  remainingHeader: `x-ratelimit-remaining-${name}`,
  ...count,
});

const anthropic = (name: string, count: Count): Meter => ({
  limitHeader: `anthropic-ratelimit-${name}-limit`,
  remainingHeader: `anthropic-ratelimit-${name}-remaining`,
  ...count,
});

export const METERS: readonly Meter[] = [
  openAi('requests', REQUESTS),
  openAi('tokens', TOKENS),
  openAi('project-tokens', TOKENS),
  // Mistral's, which counts the tokens that a call used and not its cap.
  openAi('req-minute', REQUESTS),
  openAi('tokens-minute', { unit: 'tokens', cost: (load) => load.inputTokens + load.likelyOutputTokens }),
  anthropic('requests', REQUESTS),
  anthropic('tokens', TOKENS),
  anthropic('input-tokens', { unit: 'tokens', cost: (load) => load.inputTokens }),
  anthropic('output-tokens', { unit: 'tokens', cost: (load) => load.likelyOutputTokens }),
];

/** A header's count, if it has one. Azure sends -1 for "unknown". */
export function readCount(headers: ReplyHeaders, name: string): number | undefined {
  const text = headers[name];
  if (!text) return undefined;
  const count = Number(text);
  return Number.isFinite(count) && count >= 0 ? count : undefined;
}
