import { inFull } from '../../json';
import { dollars } from '../../providers/prices/spend';
import type { Comparison, VariantScore } from './comparison';

const NONE = '–';

/** A comparison in words: a header, and a row for each variant. Its first column holds the users' own names. */
export function comparisonTable({ variants, judgedFields }: Comparison, showsFields: boolean): string[][] {
  const has = (figure: keyof VariantScore): boolean => variants.some((variant) => variant[figure] !== null);
  const columns: ([title: string, cell: (variant: VariantScore, index: number) => string] | false)[] = [
    ['Variant', ({ name }) => name],
    ['Rows', ({ rows }) => inFull(rows)],
    ['Failed', ({ failed }) => inFull(failed)],
    has('passRate') && ['Passed', ({ passRate, passRateInterval }) => withInterval(passRate, passRateInterval)],
    has('difference') && [
      'Difference',
      ({ difference }, index) => (difference ? describeDifference(difference) : index === 0 ? 'baseline' : NONE),
    ],
    ['Agreement', (each, index) => (index === 0 ? 'baseline' : withInterval(each.agreement, each.agreementInterval))],
    ...(showsFields ? judgedFields : []).map((field): [string, (variant: VariantScore, index: number) => string] => [
      field,
      ({ fields }, index) => (index === 0 ? NONE : shareText(fields[field] ?? null)),
    ]),
    ['Per 1,000 rows', ({ usdPerThousandRows: usd }) => (usd === null ? 'unknown' : dollars(usd))],
    ['Latency (95th)', ({ latencyMs: time }) => (time ? `${time.median} ms (${time.p95})` : NONE)],
  ];
  const shown = columns.filter((column) => column !== false);
  return [shown.map(([title]) => title), ...variants.map((each, index) => shown.map(([, cell]) => cell(each, index)))];
}

export function describeJudging({ judgedFields }: Comparison): string {
  const subject = judgedFields.length > 0 ? judgedFields.join(', ') : "the answers' trimmed text";
  return `Agreement is judged on ${subject}. Ranges are 95% intervals.`;
}

export function shareText(share: number | null): string {
  // Rounding must not make a share that falls short look whole.
  return share === null ? NONE : `${(share < 1 ? Math.min(share * 100, 99.9) : 100).toFixed(1)}%`;
}

function withInterval(share: number | null, interval: [number, number] | null): string {
  return interval ? `${shareText(share)} (${shareText(interval[0]).slice(0, -1)}–${shareText(interval[1])})` : NONE;
}

function describeDifference({ verdict, gained, lost, pValue }: NonNullable<VariantScore['difference']>): string {
  return `${verdict} (+${gained}, -${lost}, ${pValue < 0.001 ? 'p < 0.001' : `p = ${pValue.toFixed(3)}`})`;
}
