import { judgedValues } from '../../gates/agreement';
import { intervalOf, pairedPValue, SIGNIFICANCE } from '../../gates/statistics';
import { shorten } from '../../json';
import { readAnswer } from '../../providers/replies/answer';
import { choiceAsText } from '../../providers/replies/fields';
import { percentile } from '../report/bins';
import type { Bin } from '../report/data';
import type { CollectedRow } from '../row-results';

/** Of what a row is shown with. A comparison holds every row of every variant in memory. */
const MAX_TEXT = 1500;

/** What one variant made of one row. A row that it never got to has none. */
export interface ComparedRow {
  readonly id: string;
  /** Its answer's judged values; absent where it failed. */
  readonly values?: (string | undefined)[];
  /** Whether it has an answer that meets the expectations. */
  readonly hasPassed: boolean;
  /** The answer, or why there is none. */
  readonly text: string;
  /** What it cost, whichever run paid. Absent where that is unknown. */
  readonly usd?: number;
}

export interface VariantRows {
  readonly name: string;
  readonly rows: (ComparedRow | undefined)[];
  /** What this comparison paid for them. */
  readonly spentUsd?: number;
  readonly latencies: Bin[];
}

/** Shares are from 0 to 1. A figure that does not apply, or is unknown, is null. */
export interface VariantScore {
  readonly name: string;
  readonly rows: number;
  readonly failed: number;
  readonly passRate: number | null;
  readonly passRateInterval: [number, number] | null;
  /** Of the rows that the baseline answered and this variant got to. A failure disagrees. */
  readonly agreement: number | null;
  readonly agreementInterval: [number, number] | null;
  readonly fields: Record<string, number | null>;
  /** Its pass rate against the baseline's, on the rows that both got to. */
  readonly difference: {
    readonly gained: number;
    readonly lost: number;
    /** Corrected for the number of variants. */
    readonly pValue: number;
    readonly verdict: 'better' | 'worse' | 'within chance';
  } | null;
  readonly usd: number | null;
  readonly usdPerThousandRows: number | null;
  readonly spentUsd: number | null;
  /** Of the calls that this comparison made. */
  readonly latencyMs: { readonly median: number; readonly p95: number } | null;
}

export interface Comparison {
  /** Empty where the answers' text is judged. */
  readonly judgedFields: string[];
  /** The baseline first. */
  readonly variants: VariantScore[];
}

export function comparedRow(row: CollectedRow, fields: readonly string[]): ComparedRow | undefined {
  const { id, status, error, reply, answer, bill, from, verdict } = row;
  if (status === 'skipped') return undefined;
  // A duplicate costs nothing, and a reused answer what it once did.
  const paid = from === 'earlier run' ? answer?.bill : bill;
  const usd = paid ? paid.usd : answer && from !== 'duplicate' ? undefined : 0;
  if (!reply) return { id, hasPassed: false, text: shorten(error?.message ?? '', MAX_TEXT), usd };
  const choice = readAnswer(JSON.parse(reply));
  const text = shorten(choiceAsText(choice), MAX_TEXT);
  return { id, values: judgedValues(choice, fields), hasPassed: verdict?.status !== 'rejected', text, usd };
}

export function agree(a: ComparedRow, b: ComparedRow): boolean {
  return a.values?.every((value, field) => b.values !== undefined && value === b.values[field]) ?? false;
}

export function compareVariants(all: VariantRows[], judgedFields: string[], hasExpectations: boolean): Comparison {
  const baseline = all[0]?.rows ?? [];
  const variants = all.map(({ name, rows: allRows, spentUsd, latencies }, index): VariantScore => {
    const rows = allRows.filter((row) => row !== undefined);
    const pairs = allRows.flatMap((own, row) => (own && baseline[row] ? [{ own, base: baseline[row] }] : []));
    const answered = pairs.filter(({ base }) => base.values);
    const passed = hasExpectations ? shareOf(rows, ({ hasPassed }) => hasPassed) : undefined;
    const agreed = shareOf(answered, ({ base, own }) => agree(base, own));
    const fieldShare = (field: number) =>
      shareOf(answered, ({ base, own }) => own.values !== undefined && base.values?.[field] === own.values[field]);
    const latency = (share: number): number => Math.round(percentile(latencies, share));
    const usd = rows.some((row) => row.usd === undefined) ? null : rows.reduce((sum, row) => sum + (row.usd ?? 0), 0);
    return {
      name,
      rows: rows.length,
      failed: rows.filter(({ values }) => !values).length,
      passRate: passed?.share ?? null,
      passRateInterval: passed?.interval ?? null,
      agreement: agreed?.share ?? null,
      agreementInterval: agreed?.interval ?? null,
      fields: Object.fromEntries(judgedFields.map((field, place) => [field, fieldShare(place)?.share ?? null])),
      difference: hasExpectations && index > 0 && pairs.length > 0 ? differenceOf(pairs, all.length - 1) : null,
      usd,
      usdPerThousandRows: usd === null || rows.length === 0 ? null : (usd / rows.length) * 1000,
      spentUsd: spentUsd ?? null,
      latencyMs: latencies.length > 0 ? { median: latency(0.5), p95: latency(0.95) } : null,
    };
  });
  return { judgedFields, variants };
}

function shareOf<Item>(
  items: Item[],
  counts: (item: Item) => boolean,
): { share: number; interval: [number, number] } | undefined {
  const count = items.filter(counts).length;
  return items.length > 0 ? { share: count / items.length, interval: intervalOf(count, items.length) } : undefined;
}

/** Each further variant is another chance for noise to look like a winner, so the p-value grows with their number. */
function differenceOf(pairs: { own: ComparedRow; base: ComparedRow }[], tests: number): VariantScore['difference'] {
  const gained = pairs.filter(({ own, base }) => own.hasPassed && !base.hasPassed).length;
  const lost = pairs.filter(({ own, base }) => base.hasPassed && !own.hasPassed).length;
  const pValue = Math.min(1, pairedPValue(gained, lost) * tests);
  return {
    gained,
    lost,
    pValue,
    verdict: pValue >= SIGNIFICANCE ? 'within chance' : gained > lost ? 'better' : 'worse',
  };
}
