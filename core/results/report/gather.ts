import { describeExpectation, type ExpectationSpec } from '../../gates/expectations';
import { shorten } from '../../json';
import type { PreparedRun } from '../../storage/records/prepared';
import type { LaneRecord } from '../../storage/records/round';
import type { Summary } from '../../storage/records/summary';
import type { RunFiles } from '../../storage/run-files';
import { describeSavings } from '../savings';
import { newClassCounts } from '../scores';
import { classScores } from './classes';
import type { BudgetUse, Quota, Report } from './data';
import { fieldSpreads } from './fields';
import { mergeLatencies, mergeTimelines } from './lanes';
import { listRows } from './listing';
import { MAX_ID, tableOf } from './rows';

const MAX_ERROR = 900;

export interface ReportOptions {
  readonly title: string;
  readonly attempt: number;
  /** Where the results are, for rows and texts that the page has no room for. */
  readonly results?: string;
  /** Whether the page may hold prompts, answers, field values, carried columns and the provider's words. */
  readonly showText: boolean;
}

export async function gatherReport(
  run: RunFiles,
  prepared: PreparedRun,
  summary: Summary,
  options: ReportOptions,
): Promise<Report> {
  const { title, attempt, results, showText } = options;
  const { rows, succeeded, rejected, failed, skipped, reused, throttled } = summary;
  const { inputTokens, outputTokens, usd, savedUsd, cachedTokens, shared, repaired, fallbacks } = summary;
  const { errors, tolerance, toleratedRows = 0, toFinish, batchApi, savings } = summary;
  const lanes = await run.readLanes();
  const breakdown = (await run.findCollected(attempt))?.totals.breakdown;
  const quotable = showText ? breakdown : undefined;
  const fields = fieldSpreads(quotable?.fields ?? []);
  const listed = listRows(run, prepared, attempt, breakdown ? [...breakdown.failed, ...breakdown.rejected] : []);
  const model = prepared.spec.model ?? prepared.shared.model;
  const expectations = prepared.spec.gate?.expectations ?? [];
  return {
    title,
    run: run.id,
    model: typeof model === 'string' ? model : undefined,
    finishedAt: summary.finishedAt,
    showsText: showText,
    status: summary.status,
    cause: (showText && !toFinish && summary.detail) || summary.cause,
    excuse: summary.excuse,
    command: toFinish?.command,
    tolerance: { rows: toleratedRows, share: tolerance && 'share' in tolerance ? tolerance.share : undefined },
    results,
    totals: {
      rows,
      succeeded,
      rejected,
      failed,
      skipped,
      reused,
      throttled,
      inputTokens,
      outputTokens,
      usd,
      savedUsd,
      cachedTokens,
      shared,
      repaired,
      fallbacks,
      batchApi: batchApi && { answered: batchApi.answered, savedUsd: batchApi.savedUsd },
    },
    savings: savings && { text: describeSavings(savings), savedUsd: savings.savedUsd, agreement: savings.agreement },
    budgets: budgetUses(summary),
    timeline: mergeTimelines(lanes),
    quotas: {
      requests: quotaOf('requestsPerMinute', prepared, lanes),
      tokens: quotaOf('tokensPerMinute', prepared, lanes),
    },
    latencies: mergeLatencies(lanes),
    errors: errors.map(({ code, cause, count, examples }) => ({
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
    scores: (summary.scores ?? []).map((score, index) => ({
      ...score,
      ...classScores(quotable?.classes[index] ?? newClassCounts()),
    })),
    fields,
    ...(await tableOf(listed, prepared, { errors, fields, showText })),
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
