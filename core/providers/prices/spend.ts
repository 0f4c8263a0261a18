import { inFull } from '../../json';
export interface Spend {
  readonly tokens: number;
  readonly usd: number;
}

/** What a provider reported for some calls. `usd` is absent where a model has no price. */
export interface Bill {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly usd?: number;
}

/** What a provider has been seen to charge beyond what a request shows and its list says. */
export interface Surcharge {
  /** Such as a hidden system prompt. */
  readonly inputTokens: number;
  readonly feeUsd: number;
  readonly factor: number;
}

/** A unit that is left out has no limit. */
export type Budget = Partial<Spend>;

export const NOTHING: Spend = { tokens: 0, usd: 0 };

export function plus(a: Spend, b: Spend, times = 1): Spend {
  return { tokens: a.tokens + b.tokens * times, usd: a.usd + b.usd * times };
}

export function minus(a: Spend, b: Spend): Spend {
  return { tokens: Math.max(0, a.tokens - b.tokens), usd: Math.max(0, a.usd - b.usd) };
}

export function larger(a: Spend, b: Spend): Spend {
  return { tokens: Math.max(a.tokens, b.tokens), usd: Math.max(a.usd, b.usd) };
}

export function addBills(a: Bill | undefined, b: Bill | undefined): Bill | undefined {
  if (!a || !b) return a ?? b;
  const usd = a.usd === undefined || b.usd === undefined ? undefined : a.usd + b.usd;
  return { inputTokens: a.inputTokens + b.inputTokens, outputTokens: a.outputTokens + b.outputTokens, usd };
}

export function highestSurcharge(a: Surcharge | undefined, b: Surcharge | undefined): Surcharge | undefined {
  if (!a || !b) return a ?? b;
  const higher = (name: keyof Surcharge): number => Math.max(a[name], b[name]);
  return { inputTokens: higher('inputTokens'), feeUsd: higher('feeUsd'), factor: higher('factor') };
}

export function isLimited(budget: Budget): boolean {
  return budget.tokens !== undefined || budget.usd !== undefined;
}

export function isWithin(
  spend: Spend,
  { tokens = Number.POSITIVE_INFINITY, usd = Number.POSITIVE_INFINITY }: Budget,
): boolean {
  return spend.tokens <= tokens && spend.usd <= usd;
}

/** Changes the units that have a limit. */
export function mapBudget(budget: Budget, map: (limit: number, unit: keyof Spend) => number): Budget {
  const { tokens, usd } = budget;
  return {
    tokens: tokens === undefined ? undefined : map(tokens, 'tokens'),
    usd: usd === undefined ? undefined : map(usd, 'usd'),
  };
}

export function budgetLeft(budget: Budget, spent: Spend): Budget {
  return mapBudget(budget, (limit, unit) => Math.max(0, limit - spent[unit]));
}

/** The lower limit in each unit. */
export function tighter<First extends Budget>(a: First, b: Budget): First {
  const lower = (unit: keyof Spend): number | undefined => {
    const limits = [a[unit], b[unit]].filter((limit) => limit !== undefined);
    return limits.length > 0 ? Math.min(...limits) : undefined;
  };
  return { tokens: lower('tokens'), usd: lower('usd') } as First;
}

export function dollars(usd: number): string {
  return `$${usd >= 1 || usd === 0 ? usd.toFixed(2) : usd.toLocaleString('en-US', { minimumSignificantDigits: 2, maximumSignificantDigits: 3 })}`;
}

export function describeBudget({ tokens, usd }: Budget): string {
  const parts = [usd !== undefined && dollars(usd), tokens !== undefined && `${inFull(Math.round(tokens))} tokens`];
  return parts.filter(Boolean).join(' and ');
}

export function describeUse(budget: Budget, spent: Spend): string {
  return `${describeBudget(mapBudget(budget, (_, unit) => spent[unit]))} used of ${describeBudget(budget)}`;
}
