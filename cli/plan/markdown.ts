import { isKnown } from '../../core/engine/estimate/estimate';
import type { Forecast } from '../../core/engine/estimate/forecast';
import { indent, inert } from '../terminal';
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
  const titles = Object.keys(COLUMNS);
  const table = [
    ['', ...titles],
    [':--', ...titles.map(() => '--:')],
    ...entries.map(([path, forecast]) => [inlineCode(path), ...Object.values(COLUMNS).map((cell) => cell(forecast))]),
  ];
  const unknown = entries.flatMap(([path, forecast]) => forecast.unknown.map((line) => `${path}: ${line}`));
  const details = entries.map(([path, forecast]) => `${path}\n${indent(forecastText(forecast))}`);
  return [
    `### Model cost: ${withoutMath(totalText([...forecasts.values()]))}`,
    ...(failures.length > 0 ? ['**Failed**', fenced(failures.join('\n'))] : []),
    withoutMath(table.map((cells) => `| ${cells.join(' | ')} |`).join('\n')),
    ...(unknown.length > 0 ? ['**Unknown**', fenced(unknown.join('\n'))] : []),
    '<details><summary>Details</summary>',
    fenced(details.join('\n\n')),
    '</details>',
  ].join('\n\n');
}

/** In a table, backticks would not keep a pipe or a line break from ending the cell. */
function inlineCode(text: string): string {
  return `<code>${inert(text).replace(/[^\p{L}\p{N} /-]/gu, (character) => `&#${character.codePointAt(0)};`)}</code>`;
}

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${inert(text)}\n${fence}`;
}

/** GitHub may read what stands between two dollar signs as a formula. */
function withoutMath(text: string): string {
  return text.replaceAll('$', '\\$');
}
