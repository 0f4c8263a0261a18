import { isKnown } from '../../core/engine/estimate/estimate';
import type { Forecast } from '../../core/engine/estimate/forecast';
import { fenced, inlineCode, markdownTable, withoutMath } from '../markdown';
import { indent } from '../terminal';
import { countText, dollarsText, forecastText, totalText, usdText } from './text';

const COLUMNS: Record<string, (forecast: Forecast) => string> = {
  Requests: ({ requests }) => countText(requests),
  Held: ({ held }) => countText(held),
  'Input tokens': ({ inputTokens, tokensAreEstimated }) =>
    countText(inputTokens) + (tokensAreEstimated && isKnown(inputTokens) ? ' (estimate)' : ''),
  Likely: ({ likelyUsd }) => usdText(likelyUsd),
  'Worst case': ({ maxUsd }) => usdText(maxUsd),
  'Budget covers it': ({ budget }) => (budget ? (budget.covers ?? 'unknown') : ''),
  'A month, with no reuse': ({ monthly }) => (monthly ? dollarsText(monthly) : ''),
};

/** A comment for a pull request. Whatever users wrote stands in code, where it cannot format, link or mention. */
export function markdownOf(forecasts: Map<string, Forecast>, failures: string[]): string {
  const entries = [...forecasts];
  const rows = entries.map(([path, forecast]) => [
    inlineCode(path),
    ...Object.values(COLUMNS).map((cell) => cell(forecast)),
  ]);
  const unknown = entries.flatMap(([path, forecast]) => forecast.unknown.map((line) => `${path}: ${line}`));
  const details = entries.map(([path, forecast]) => `${path}\n${indent(forecastText(forecast))}`);
  return [
    `### Model cost: ${withoutMath(totalText([...forecasts.values()]))}`,
    ...(failures.length > 0 ? ['**Failed**', fenced(failures.join('\n'))] : []),
    markdownTable(['', ...Object.keys(COLUMNS)], rows),
    ...(unknown.length > 0 ? ['**Unknown**', fenced(unknown.join('\n'))] : []),
    '<details><summary>Details</summary>',
    fenced(details.join('\n\n')),
    '</details>',
  ].join('\n\n');
}
