import { type Dollars, isKnown } from '../../core/engine/estimate/estimate';
import { capped, type Forecast } from '../../core/engine/estimate/forecast';
import { shorten } from '../../core/json';
import { describeBudget, dollars } from '../../core/providers/prices/spend';
import { labelled } from '../runs/summary-text';
import { savingsText } from '../savings';
import { duration, number } from '../terminal';

const MAX_MESSAGE_LENGTH = 600;
const COVERAGE = {
  yes: 'covers the worst case',
  likely: 'covers the likely cost, but not the worst case',
  no: 'does not cover the likely cost, so the run may stop early',
};

export const countText = (count: number): string => (isKnown(count) ? number(count) : 'unknown');
export const usdText = (usd: number): string => (isKnown(usd) ? dollars(usd) : 'unknown');

export function forecastText(forecast: Forecast): string {
  const { requests, held, toBuy, inputTokens, outputTokens, batch, budget, monthly, seconds, prompt } = forecast;
  const { duplicates, notRetried } = forecast;
  const unsent = [
    duplicates ? `${number(duplicates)} duplicates, ` : '',
    notRetried ? `${number(notRetried)} failed twice, ` : '',
  ];
  const rough =
    forecast.tokensAreEstimated && isKnown(inputTokens) ? " (estimated with another model's tokenizer)" : '';
  return labelled({
    Requests: isKnown(held)
      ? `${number(requests)}: ${number(held)} held, ${unsent.join('')}${number(toBuy)} to buy`
      : countText(requests),
    Tokens: `${countText(inputTokens)} in${rough}, ${countText(outputTokens)} out`,
    Cost: dollarsText(forecast),
    Savings: forecast.savings && savingsText(forecast.savings),
    Batch: toBuy > 0 && isKnown(batch.likelyUsd) ? dollarsText(batch) : undefined,
    Budget: budget && [describeBudget(budget), budget.covers && COVERAGE[budget.covers]].filter(Boolean).join(' '),
    Monthly:
      monthly &&
      `${dollarsText(monthly)}\nover ${Number(monthly.runs.toFixed(1))} runs at ${monthly.schedule}, if no row is reused`,
    Time: seconds > 0 ? `at least ${duration(seconds)} at the stated quota` : undefined,
    Assumed: forecast.assumed.join('\n'),
    Unknown: forecast.unknown.join('\n'),
    Prompt: prompt?.map(({ role, content }) => `${role}: ${shorten(content, MAX_MESSAGE_LENGTH)}`).join('\n'),
  });
}

export function dollarsText({ likelyUsd, maxUsd }: Dollars): string {
  if (maxUsd === 0) return dollars(0);
  const parts = [isKnown(likelyUsd) && `${dollars(likelyUsd)} likely`, isKnown(maxUsd) && `at most ${dollars(maxUsd)}`];
  return parts.filter(Boolean).join(', ') || 'unknown';
}

/** One run of everything, where each job stops at its budget. */
export function totalOf(forecasts: Forecast[]): Dollars {
  return {
    likelyUsd: forecasts.reduce((sum, { likelyUsd, ceilingUsd }) => sum + capped(likelyUsd, ceilingUsd), 0),
    maxUsd: forecasts.reduce((sum, { ceilingUsd }) => sum + ceilingUsd, 0),
  };
}

export function totalText(forecasts: Forecast[]): string {
  const isCapped = forecasts.some(({ ceilingUsd, budget }) => ceilingUsd === budget?.usd);
  return `${dollarsText(totalOf(forecasts))}${isCapped ? ', with each job stopping at its budget' : ''}`;
}
