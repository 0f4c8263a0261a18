import type { Rule } from '../../request/findings';
import type { ChatRequest, PropertyName } from '../../request/schema';

/** How far a server or protocol honours one property. */
export interface Limit {
  /** The values that it takes, in words. Absent where it lacks the property. */
  readonly takes?: string;
  allows(request: ChatRequest): boolean;
}

export type Limits = Partial<Record<PropertyName, Limit>>;

/** Values that ask for what happens anyway, so that leaving the property out honours them. */
const NEUTRAL: Partial<ChatRequest> = {
  frequency_penalty: 0,
  presence_penalty: 0,
  n: 1,
  logprobs: false,
  response_format: { type: 'text' },
  tool_choice: 'auto',
  parallel_tool_calls: true,
  service_tier: 'auto',
  stream: false,
  store: false,
  modalities: ['text'],
};

export function isNeutral(property: PropertyName, value: unknown): boolean {
  return property in NEUTRAL && JSON.stringify(value) === JSON.stringify(NEUTRAL[property]);
}

export function lacks(...properties: PropertyName[]): Limits {
  const limitOf = (property: PropertyName): Limit => ({
    allows: (request) => isNeutral(property, request[property]),
  });
  return Object.fromEntries(properties.map((property) => [property, limitOf(property)]));
}

export function only(takes: string, allows: Limit['allows']): Limit {
  return { takes, allows };
}

export function temperatureUpTo(max: number): Limit {
  return only(`0 to ${max}`, ({ temperature = 0 }) => temperature <= max);
}

export function rulesFrom(limits: Limits, label: string): Rule[] {
  return entriesOf(limits).map(([property, { takes, allows }]) => ({
    reads: [property],
    *check(request) {
      if (allows(request)) return;
      const message = takes
        ? `is beyond what ${label} takes (${takes}); change it, or use another endpoint`
        : `is not supported by ${label}; remove it, or use another endpoint`;
      yield { path: [property], message };
    },
  }));
}

function entriesOf(limits: Limits): [PropertyName, Limit][] {
  return Object.entries(limits) as [PropertyName, Limit][];
}
