import { describeExpectation, type ExpectationSpec } from '../../gates/expectations';
import { shorten } from '../../json';
import type { PreparedRun } from '../../storage/records/prepared';
import type { LaneRecord } from '../../storage/records/round';
import type { Summary } from '../../storage/records/summary';
import type { RunFiles } from '../../storage/run-files';
import type { BudgetUse, Quota, Report } from './data';
import { fieldSpreads } from './fields';
import { mergeLatencies, mergeTimelines } from './lanes';
import { MAX_ERROR, MAX_ID, showRow, textLengthFor, withExamples } from './rows';
import { sampleRows } from './sample';

export interface ReportOptions {
  readonly title: string;
  readonly attempt: number;
  /** Whether the page may hold prompts, answers, field values, carried columns and the provider's words. */
  readonly showText: boolean;
}

export async function gatherReport(
  run: RunFiles,
  prepared: PreparedRun,
  summary: Summary,
  options: ReportOptions,
): Promise<Report> {
  const { title, attempt, showText } = options;
  const { rows, succeeded, rejected, failed, skipped, reused, throttled } = summary;
  const { inputTokens, outputTokens, usd, savedUsd } = summary;
  const textLength = showText ? textLengthFor(prepared.rows) : undefined;
  const lanes = await run.readLanes();
  const sample = await sampleRows(run, prepared, summary, attempt, (row) => showRow(row, textLength));
  const model = prepared.spec.model ?? prepared.shared.model;
  const expectations = prepared.spec.gate?.expectations ?? [];
  return {
    title,
    run: run.id,
    model: typeof model === 'string' ? model : undefined,
    finishedAt: summary.finishedAt,
    showsText: showText,
    status: summary.status,
    cause: (showText && summary.detail) || summary.cause,
    excuse: summary.excuse,
    totals: { rows, succeeded, rejected, failed, skipped, reused, throttled, inputTokens, outputTokens, usd, savedUsd },
    budgets: budgetUses(summary),
    timeline: mergeTimelines(lanes),
    quotas: {
      requests: quotaOf('requestsPerMinute', prepared, lanes),
      tokens: quotaOf('tokensPerMinute', prepared, lanes),
    },
    latencies: mergeLatencies(lanes),
    errors: summary.errors.map(({ code, cause, count, examples }) => ({
      code,
      cause,
      count,
      examples: examples.map(({ id, message }) => ({
        id: shorten(id, MAX_ID),
        message: showText ? shorten(message, MAX_ERROR) : undefined,
      })),
    })),
    expectations: expectations.map((expectation, index) => ({
      label: showText ? `Expected ${describeExpectation(expectation)}` : withoutValues(expectation, index),
      passed: succeeded - (summary.missed[index] ?? 0),
    })),
    passRate: prepared.spec.passRate ?? 1,
    fields: fieldSpreads(sample.map(({ fields }) => fields)),
    rows: withExamples(
      sample.map(({ row }) => row),
      summary,
      showText,
    ),
  };
}

function budgetUses({ budget, counted }: Summary): BudgetUse[] {
  return (['usd', 'tokens'] as const).flatMap((unit) => {
    const limit = budget[unit];
    return limit === undefined ? [] : [{ unit, limit, used: counted[unit] }];
  });
}

/** The lower of the user's ceiling and what the provider last advertised. Lanes share both. */
function quotaOf(
  unit: 'requestsPerMinute' | 'tokensPerMinute',
  prepared: PreparedRun,
  lanes: LaneRecord[],
): Quota | undefined {
  const stated = prepared.spec.limits?.[unit];
  const advertised = lanes.map(({ tally }) => tally.quota?.[unit]).findLast(Boolean);
  if (stated && (!advertised || stated < advertised)) return { perMinute: stated, isStated: true };
  return advertised ? { perMinute: advertised, isStated: false } : undefined;
}

/** What an expectation wants would give away the answers that met it. */
function withoutValues(expectation: ExpectationSpec, index: number): string {
  const subject = expectation.kind === 'calledTool' ? 'tool calls' : 'text';
  return `Expectation ${index + 1}, on the ${'field' in expectation ? `field ${expectation.field}` : subject}`;
}
