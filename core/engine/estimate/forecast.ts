import type { ScheduleSpec } from '../../contracts/schedule';
import type { StatedLimits } from '../../providers/pacing/pacer';
import { type Budget, isLimited, isWithin, tighter } from '../../providers/prices/spend';
import { type Cost, type Dollars, type Estimate, isKnown, UNKNOWN, UNKNOWN_COST } from './estimate';
import { ticksPerMonth } from './ticks';

/** What a run is held to, and how often it comes. */
export interface Terms {
  readonly budget?: Budget;
  readonly monthlyBudget?: Budget;
  /** What this month's runs have left of the monthly budget, where that is known. */
  readonly leftThisMonth?: Budget;
  /** Set where the run goes through the provider's Batch API. */
  readonly batchApi?: unknown;
  readonly limits?: StatedLimits;
  readonly schedule?: ScheduleSpec;
}

/** An estimate under its terms. `plan --json` prints this. */
export interface Forecast extends Omit<Estimate, 'cost' | 'freshCost'>, Cost {
  /** The worst case, or the budget in dollars where that is lower or the only bound. */
  readonly ceilingUsd: number;
  /** The least time that the stated quota allows. */
  readonly seconds: number;
  readonly budget?: Budget & { readonly covers: 'yes' | 'likely' | 'no' | null };
  readonly monthly?: Dollars & { readonly schedule: string; readonly runs: number; readonly assumesReuse: false };
}

export function forecast({ cost, freshCost = UNKNOWN_COST, ...estimate }: Estimate, terms: Terms): Forecast {
  const budget = tighter(terms.budget ?? {}, terms.leftThisMonth ?? terms.monthlyBudget ?? {});
  // The worst case stays at the live price, as rows may fall back to live calls.
  const asRun = (live: Cost): Cost =>
    terms.batchApi && isKnown(live.batch.likelyUsd) ? { ...live, likelyUsd: live.batch.likelyUsd } : live;
  return {
    ...estimate,
    ...cost,
    // What is left of this month does not bound next month's runs.
    ceilingUsd: lowest(cost.maxUsd, terms.budget?.usd, terms.monthlyBudget?.usd),
    seconds: secondsAt(terms.limits ?? {}, estimate.toBuy, cost),
    budget: isLimited(budget) ? { ...budget, covers: coverage(budget, asRun(cost)) } : undefined,
    monthly: monthOf(terms, asRun(freshCost)),
  };
}

function coverage(budget: Budget, cost: Cost): 'yes' | 'likely' | 'no' | null {
  // A figure in a unit that has no limit need not be known.
  const inLimitedUnits = (tokens: number, usd: number) => ({
    tokens: budget.tokens === undefined ? 0 : tokens,
    usd: budget.usd === undefined ? 0 : usd,
  });
  const worst = inLimitedUnits(cost.maxTokens, cost.maxUsd);
  if (!isKnown(worst.tokens + worst.usd)) return null;
  if (isWithin(worst, budget)) return 'yes';
  return isWithin(inLimitedUnits(cost.inputTokens + cost.outputTokens, cost.likelyUsd), budget) ? 'likely' : 'no';
}

function secondsAt({ requestsPerMinute, tokensPerMinute }: StatedLimits, requests: number, cost: Cost): number {
  // Providers charge a request's whole output cap to the quota.
  const tokens = cost.inputTokens + (isKnown(cost.maxOutputTokens) ? cost.maxOutputTokens : cost.outputTokens);
  const minutes = [
    ...(requestsPerMinute ? [requests / requestsPerMinute] : []),
    ...(tokensPerMinute ? [tokens / tokensPerMinute] : []),
  ];
  return minutes.length > 0 ? Math.max(...minutes) * 60 : UNKNOWN;
}

/** Nobody knows how many rows will change between runs, so every run is taken to buy them all. */
function monthOf({ schedule, budget, monthlyBudget }: Terms, run: Cost): Forecast['monthly'] {
  const runs = schedule && ticksPerMonth(schedule);
  if (!schedule || runs === undefined) return undefined;
  const maxUsd = lowest(lowest(run.maxUsd, budget?.usd) * runs, monthlyBudget?.usd);
  const likelyUsd = capped(run.likelyUsd * runs, maxUsd);
  return { schedule: schedule.expression, runs, assumesReuse: false, likelyUsd, maxUsd };
}

/** A likely figure under a bound. The bound does not make an unknown one known. */
export function capped(likely: number, bound: number): number {
  return isKnown(likely) ? lowest(likely, bound) : UNKNOWN;
}

/** The lowest of the bounds that are known. */
function lowest(...bounds: (number | undefined)[]): number {
  const known = bounds.map((bound) => bound ?? UNKNOWN).filter(isKnown);
  return known.length > 0 ? Math.min(...known) : UNKNOWN;
}
