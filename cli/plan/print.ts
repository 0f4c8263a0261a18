import { isKnown } from '../../core/engine/estimate/estimate';
import type { Forecast } from '../../core/engine/estimate/forecast';
import { dollars } from '../../core/providers/prices/spend';
import { complain, indent, inert, paint, printJson } from '../terminal';
import { markdownOf } from './markdown';
import type { PrintFlags } from './options';
import { forecastText, totalOf, totalText } from './text';

/** Prints forecasts by their paths. Returns whether every run could start, and all stay within `--max-usd`. */
export function printPlan(all: Map<string, Forecast>, flags: PrintFlags): boolean {
  const forecasts = new Map(
    [...all].map(([path, each]) => [path, flags.hidePrompts ? { ...each, prompt: undefined } : each]),
  );
  const errors = [...forecasts].flatMap(([path, { error }]) => (error ? [`${path}: ${error}`] : []));
  const failures = [...errors, ...(flags.maxUsd === undefined ? [] : excesses(forecasts, flags.maxUsd))];
  if (flags.json) printJson(Object.fromEntries(forecasts));
  else console.log(flags.markdown ? markdownOf(forecasts, failures) : terminalText(forecasts));
  for (const failure of failures) complain(failure);
  return failures.length === 0;
}

function terminalText(forecasts: Map<string, Forecast>): string {
  const parts = [...forecasts].map(
    ([path, each]) => `${paint('bold', inert(path))}\n${indent(inert(forecastText(each)))}`,
  );
  if (forecasts.size > 1) parts.push(`${paint('bold', 'Total')}  ${totalText([...forecasts.values()])}`);
  return parts.join('\n\n');
}

function excesses(forecasts: Map<string, Forecast>, limit: number): string[] {
  const { maxUsd } = totalOf([...forecasts.values()]);
  if (maxUsd > limit) return [`The worst case, ${dollars(maxUsd)}, is above --max-usd ${dollars(limit)}`];
  return [...forecasts]
    .filter(([, { ceilingUsd }]) => !isKnown(ceilingUsd))
    .map(([path, { unknown }]) =>
      [`${path}: --max-usd cannot hold, as nothing bounds its cost`, ...unknown].join('. '),
    );
}
