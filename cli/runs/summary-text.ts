import { describeUse, dollars, isLimited } from '../../core/providers/prices/spend';
import { percent } from '../../core/results/percent';
import { describeSavings } from '../../core/results/savings';
import type { BatchApiSummary } from '../../core/storage/records/batches';
import type { Score, Summary } from '../../core/storage/records/summary';
import { number } from '../terminal';

const MAX_ERRORS = 5;

/** A run's counts, tokens, cost and commonest errors, then `more` lines in the same layout. */
export function summaryText(summary: Summary, more: Record<string, string | undefined> = {}): string {
  const { rows, succeeded, reused, failed, skipped, rejected, usd, savedUsd, budget, counted, errors, excuse } =
    summary;
  // A summary that the first release stored lacks the later counts.
  const {
    inputTokens,
    outputTokens,
    shared = 0,
    repaired = 0,
    notRetried = 0,
    implausibleUsage = 0,
    fallbacks = {},
    cachedTokens = 0,
    scores = [],
    toleratedRows = 0,
    savings,
  } = summary;
  const isUnreported = succeeded > reused + shared && inputTokens === 0;
  const countsMore = counted.tokens > inputTokens + outputTokens + 0.5;
  const lines = {
    Rows: list(
      `${number(succeeded)} of ${number(rows)} answered`,
      reused > 0 && `${number(reused)} of them reused`,
      shared > 0 && `${number(shared)} shared with identical rows`,
      repaired > 0 && `${number(repaired)} repaired`,
      !!savings?.packed && `${number(savings.packed)} in packs`,
      !!savings?.cheaper && `${number(savings.cheaper)} by ${savings.cheaperModel}`,
      rejected > 0 && `${number(rejected)} rejected`,
      failed > 0 && `${number(failed)} failed${notRetried > 0 ? ` (${number(notRetried)} not sent again)` : ''}`,
      skipped > 0 && `${number(skipped)} skipped`,
    ),
    'Left out': list(
      !!summary.leftOut?.unanswered && `${number(summary.leftOut.unanswered)} that the earlier job did not answer`,
      !!summary.leftOut?.filtered && `${number(summary.leftOut.filtered)} by where`,
    ),
    Sent:
      summary.delivered === undefined
        ? undefined
        : `${number(summary.delivered)} ${summary.delivered === 1 ? 'message' : 'messages'}`,
    Allowed: failed > 0 && toleratedRows > 0 ? `up to ${number(toleratedRows)} failed, by the tolerance` : undefined,
    Accuracy: scores.map(scoreText).join('\n'),
    Fallback: Object.entries(fallbacks)
      .map(([model, count]) => `${model} answered ${number(count)} of ${number(rows)} rows`)
      .join('\n'),
    Tokens: isUnreported
      ? 'not reported by the server'
      : `${number(inputTokens)} in${cachedTokens > 0 ? ` (${number(cachedTokens)} cached)` : ''}, ${number(outputTokens)} out`,
    Usage:
      implausibleUsage > 0
        ? `${number(implausibleUsage)} calls reported usage that cannot be true; a budget counts them at their worst case`
        : undefined,
    Cost:
      usd === undefined || isUnreported
        ? `unknown${isUnreported ? '' : ', as the model has no list price'}`
        : list(dollars(usd), savedUsd > 0 && `reuse saved ${dollars(savedUsd)}`),
    Savings: savings && describeSavings(savings).join('\n'),
    Batches: summary.batchApi && batchesText(summary.batchApi),
    Budget: isLimited(budget)
      ? list(describeUse(budget, counted), countsMore && 'with earlier tries, and unknown outcomes at their worst case')
      : undefined,
    Errors: errors
      .slice(0, MAX_ERRORS)
      .map(
        ({ count, code, cause, examples: [example] }) =>
          `${number(count)} ${code}, ${example ? `such as row ${example.id}: ${example.message}` : cause}`,
      )
      .join('\n'),
    Verdict: excuse && `let through (${excuse}): ${summary.detail}`,
    ...more,
  };
  return labelled(lines);
}

/** Each text beside its label. Those that are empty are left out. */
export function labelled(lines: Record<string, string | undefined>): string {
  return Object.entries(lines)
    .flatMap(([label, text]) =>
      text ? text.split('\n').map((line, index) => `${(index === 0 ? label : '').padEnd(9)}${line}`) : [],
    )
    .join('\n');
}

function scoreText({ field = 'the text', correct, answers }: Score): string {
  return `${percent(correct, answers)} for ${field}, ${number(correct)} of ${number(answers)} answers`;
}

function batchesText({ batches, answered, savedUsd, fallback, undeleted }: BatchApiSummary): string {
  return [
    list(`${number(batches)} sent`, `${number(answered)} rows answered`, !!savedUsd && `saved ${dollars(savedUsd)}`),
    fallback && `The rest went to live calls: ${fallback}`,
    undeleted && `The provider refused to delete the files of ${undeleted.join(', ')}`,
  ]
    .filter(Boolean)
    .join('\n');
}

function list(...parts: (string | false)[]): string {
  return parts.filter(Boolean).join(', ');
}
