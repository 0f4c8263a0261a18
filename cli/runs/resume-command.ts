import type { Budget } from '../../core/providers/prices/spend';
import { commandLine } from '../../core/results/command-line';

const BUDGET_FLAG = /^--budget-(usd|tokens)(=|$)/;

/** The command that is running, under another budget. A header's value is left out, as it may be a secret. */
export function resumeCommand({ usd, tokens }: Budget): string {
  const [command = '', ...args] = process.argv.slice(2);
  const kept = args.flatMap((arg, index) => {
    const flag = args[index - 1] ?? '';
    if (BUDGET_FLAG.test(arg) || (BUDGET_FLAG.test(flag) && !flag.includes('='))) return [];
    return flag === '--header' ? arg.replace(/=.*/s, '=...') : arg.replace(/^(--header=[^=]*)=.*/s, '$1=...');
  });
  const budget = Object.entries({ usd, tokens }).flatMap(([unit, limit]) =>
    limit === undefined
      ? []
      : [`--budget-${unit}`, limit.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: 15 })],
  );
  const end = kept.includes('--') ? kept.indexOf('--') : kept.length;
  return commandLine([command, ...kept.toSpliced(end, 0, ...budget)]);
}
