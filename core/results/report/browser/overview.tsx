import type { ComponentChildren } from 'preact';
import type { BudgetUse, Report, ReportTotals, RowStatus } from '../data';
import { addressOf } from './filter';
import { compact, counted, dollars, duration, percent, precise, whole } from './format';
import { Bar, type Tone } from './parts';

const VERDICTS: Record<Report['status'], { label: string; tone: Tone }> = {
  succeeded: { label: 'Succeeded', tone: 'answered' },
  failed: { label: 'Failed', tone: 'failed' },
  rejected: { label: 'Rejected', tone: 'rejected' },
  over_budget: { label: 'Over budget', tone: 'rejected' },
  stopped: { label: 'Stopped', tone: 'skipped' },
};

export function rowsByStatus({ succeeded, rejected, failed, skipped }: ReportTotals): [RowStatus, number][] {
  const counts = { answered: succeeded - rejected, rejected, failed, skipped };
  return (Object.entries(counts) as [RowStatus, number][]).filter(([, count]) => count > 0);
}

export function Overview(report: Report) {
  const { title, model, finishedAt, status, cause, excuse, command, totals, budgets, timeline, scores } = report;
  const { rows, reused, shared, savedUsd, usd, inputTokens, outputTokens, cachedTokens, repaired, batchApi } = totals;
  const { savings } = report;
  const { label, tone } = VERDICTS[status];
  const finished = new Date(finishedAt).toLocaleString('en-US', { dateStyle: 'medium', timeStyle: 'long' });
  const bought = totals.succeeded - reused - shared;
  const statuses = rowsByStatus(totals);
  return (
    <header>
      <div class="title">
        <h1>{title}</h1>
        <strong class={`verdict ${tone}`}>{label}</strong>
      </div>
      <p class="note">{[counted(rows, 'row'), model, finished].filter(Boolean).join(' · ')}</p>
      {cause && (
        <p class={`cause ${tone}`}>
          {cause} {excuse && <b>It was let through ({excuse}).</b>}
          {command && <code class="command">{command}</code>}
        </p>
      )}
      <div class="card overview">
        {rows > 0 && (
          <div class="outcomes">
            <div class="stack" aria-hidden="true">
              {statuses.map(([name, count]) => (
                <span key={name} class={name} style={{ flexGrow: count }} />
              ))}
            </div>
            <ul class="legend">
              {statuses.map(([name, count]) => (
                <li key={name} class={`dot ${name}`}>
                  <b>{whole(count)}</b> {name === 'answered' && totals.rejected > 0 ? 'passed' : name}{' '}
                  <small>{percent(count, rows)}</small>
                </li>
              ))}
            </ul>
            {totals.failed > 0 && <p class="note tolerance">{describeTolerance(report)}</p>}
          </div>
        )}
        <dl class="figures">
          {scores.map(({ field, correct, answers }, index) => (
            <Figure key={index} name={field ? `Accuracy of ${field}` : 'Accuracy'} value={percent(correct, answers)}>
              {whole(correct)} of {counted(answers, 'answer')}
            </Figure>
          ))}
          <Figure name="Cost" value={usd === undefined ? 'Unknown' : dollars(usd)}>
            {usd === undefined && 'The model has no list price'}
            {usd !== undefined && bought > 0 && `${dollars((usd / bought) * 1000)} per 1,000 answers`}
          </Figure>
          {budgets.map((budget) => (
            <BudgetFigure key={budget.unit} {...budget} />
          ))}
          {reused + shared > 0 && (
            <Figure name="Saved by reuse" value={savedUsd > 0 ? dollars(savedUsd) : counted(reused + shared, 'call')}>
              {[reused > 0 && counted(reused, 'earlier answer'), shared > 0 && counted(shared, 'identical row')]
                .filter(Boolean)
                .join(', ')}
            </Figure>
          )}
          {batchApi && (
            <Figure
              name="Saved by the Batch API"
              value={batchApi.savedUsd === undefined ? 'Unknown' : dollars(batchApi.savedUsd)}
            >
              {counted(batchApi.answered, 'answer')} from batches
            </Figure>
          )}
          {savings?.agreement !== undefined && (
            <Figure
              name="Saved by cheap ways"
              value={savings.savedUsd === undefined ? 'Unknown' : dollars(Math.max(0, savings.savedUsd))}
            >
              {percent(savings.agreement, 1)} of a sample agreed
            </Figure>
          )}
          <Figure name="Tokens" value={compact(inputTokens + outputTokens)}>
            {compact(inputTokens)} in{cachedTokens > 0 && ` (${compact(cachedTokens)} cached)`}, {compact(outputTokens)}{' '}
            out
          </Figure>
          {repaired > 0 && (
            <Figure name="Repaired" value={whole(repaired)}>
              <a href={addressOf({ q: 'repaired' })}>{percent(repaired, totals.succeeded)} of the answers</a>
            </Figure>
          )}
          {Object.entries(totals.fallbacks).map(([name, count]) => (
            <Figure key={name} name="From a fallback" value={whole(count)}>
              <a href={addressOf({ q: `fallback ${name}` })}>{name}</a>
            </Figure>
          ))}
          {bought > 0 && (
            <Figure name="Working time" value={duration(timeline.seconds)}>
              {counted(bought, 'new answer')}
            </Figure>
          )}
        </dl>
        {!!savings?.text.length && <p class="note savings">{savings.text.join(' ')}</p>}
      </div>
    </header>
  );
}

function describeTolerance({ totals: { failed }, tolerance: { rows, share } }: Report): string {
  const lead = `${counted(failed, 'row')} failed`;
  if (rows === 0 && !share) return `${lead}, and the tolerance allows none. Set tolerance (--tolerate) to allow some.`;
  const stated = share === undefined ? counted(rows, 'row') : `${precise(share * 100)}% (${counted(rows, 'row')})`;
  return `${lead}, which is ${failed > rows ? 'more than' : 'within'} the tolerance of ${stated}.`;
}

function BudgetFigure({ unit, used, limit }: BudgetUse) {
  const format = unit === 'usd' ? dollars : compact;
  return (
    <Figure name={unit === 'usd' ? 'Budget used' : 'Token budget used'} value={percent(used, limit)}>
      {format(used)} of {format(limit)}
      <Bar share={used / limit} tone={used > limit * 0.9 ? 'rejected' : 'accent'} />
    </Figure>
  );
}

function Figure({ name, value, children }: { name: string; value: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd class="value">{value}</dd>
      <dd class="note">{children}</dd>
    </div>
  );
}
