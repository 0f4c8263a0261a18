import type { ComponentChildren } from 'preact';
import type { BudgetUse, Report, ReportTotals, RowStatus } from '../data';
import { compact, counted, dollars, duration, percent, whole } from './format';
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

export function Overview({ title, model, finishedAt, status, cause, excuse, totals, budgets, timeline }: Report) {
  const { rows, reused, savedUsd, usd, inputTokens, outputTokens } = totals;
  const { label, tone } = VERDICTS[status];
  const finished = new Date(finishedAt).toLocaleString('en-US', { dateStyle: 'medium', timeStyle: 'long' });
  const bought = totals.succeeded - reused;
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
          </div>
        )}
        <dl class="figures">
          <Figure name="Cost" value={usd === undefined ? 'Unknown' : dollars(usd)}>
            {usd === undefined && 'The model has no list price'}
            {usd !== undefined && bought > 0 && `${dollars((usd / bought) * 1000)} per 1,000 answers`}
          </Figure>
          {budgets.map((budget) => (
            <BudgetFigure key={budget.unit} {...budget} />
          ))}
          {reused > 0 && (
            <Figure name="Saved by reuse" value={savedUsd > 0 ? dollars(savedUsd) : counted(reused, 'call')}>
              {counted(reused, 'earlier answer')}
            </Figure>
          )}
          <Figure name="Tokens" value={compact(inputTokens + outputTokens)}>
            {compact(inputTokens)} in, {compact(outputTokens)} out
          </Figure>
          {bought > 0 && (
            <Figure name="Working time" value={duration(timeline.seconds)}>
              {counted(bought, 'new answer')}
            </Figure>
          )}
        </dl>
      </div>
    </header>
  );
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
