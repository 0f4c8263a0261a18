import { countOf, percentile } from '../bins';
import type { Bin, Quota, Report, Timeline } from '../data';
import { compact, dollars, duration, percent } from './format';
import { Card, Histogram, Section } from './parts';
import { type Line, TimeChart } from './time-chart';

/** Fewer steps or answers than these make no shape worth drawing. */
const MIN_STEPS = 3;
const MIN_LATENCIES = 5;

export function Pace(report: Report) {
  const { timeline, quotas, latencies, totals } = report;
  const hasTimeline = timeline.answered.length > MIN_STEPS && totals.succeeded > totals.reused;
  const hasLatencies = countOf(latencies) >= MIN_LATENCIES;
  if (!hasTimeline && !hasLatencies) return null;
  const resumed = timeline.resumes.length > 0 ? 'Upright lines mark resumes; the waits before them are cut out.' : '';
  const answers: Line = { label: 'Answers', tone: 'accent', values: timeline.answered };
  const throttled: Line[] =
    totals.throttled > 0 ? [{ label: 'Throttled', tone: 'rejected', values: timeline.throttled }] : [];
  const tokens: Line = { label: 'Tokens', tone: 'accent', values: timeline.tokens };
  const hasTokens = hasTimeline && totals.inputTokens > 0;
  return (
    <Section title="Pace and spend" note={resumed}>
      <div class="grid">
        {hasTimeline && (
          <Rate title="Requests a minute" lines={[answers, ...throttled]} quota={quotas.requests} timeline={timeline} />
        )}
        {hasTokens && <Rate title="Tokens a minute" lines={[tokens]} quota={quotas.tokens} timeline={timeline} />}
        {hasLatencies && <Latency bins={latencies} />}
        {hasTokens && <Spend {...report} />}
      </div>
    </Section>
  );
}

function Rate({ title, lines, quota, timeline }: { title: string; lines: Line[]; quota?: Quota; timeline: Timeline }) {
  const minutes = timeline.seconds / 60;
  const total = lines[0]?.values.at(-1) ?? 0;
  const average = total / minutes;
  const limit = quota && { label: quota.isStated ? 'Your ceiling' : 'Quota', value: quota.perMinute };
  const named = limit && `${quota.isStated ? 'your ceiling' : 'the quota'} of ${compact(limit.value)}`;
  // A limit may be spent in a burst, so a short run can average more without breaking it.
  const isBurst = limit && average > limit.value;
  const note = isBurst
    ? `${compact(total)} in ${duration(timeline.seconds)}, with the burst that ${named} a minute allows`
    : `${compact(average)} on average${limit ? `, ${percent(average, limit.value)} of ${named}` : ''}`;
  const rates = lines.map((line) => ({ ...line, values: perMinute(line.values, minutes) }));
  return (
    <Card title={title} note={note}>
      <TimeChart
        description={`${title}: ${note}`}
        timeline={timeline}
        lines={rates}
        limit={isBurst ? undefined : limit}
        format={compact}
      />
    </Card>
  );
}

/** The rate in the step that ends at each moment. The start takes that of the first step. */
function perMinute(totals: number[], minutes: number): number[] {
  const step = minutes / (totals.length - 1);
  const rates = totals.slice(1).map((total, index) => (total - (totals[index] ?? 0)) / step);
  return [rates[0] ?? 0, ...rates];
}

function Spend({ timeline, budgets: [budget], totals }: Report) {
  const unit = budget?.unit ?? (totals.usd ? 'usd' : 'tokens');
  const format = unit === 'usd' ? dollars : compact;
  const spent = timeline[unit].at(-1) ?? 0;
  const title = unit === 'usd' ? 'Dollars spent' : 'Tokens spent';
  const note = `${format(spent)} in this run${budget ? `, with a budget of ${format(budget.limit)}` : ''}`;
  return (
    <Card title={title} note={note}>
      <TimeChart
        description={`${title}: ${note}`}
        timeline={timeline}
        lines={[{ label: 'Spent', tone: 'accent', values: timeline[unit] }]}
        limit={budget && { label: 'Budget', value: budget.limit }}
        format={format}
      />
    </Card>
  );
}

function Latency({ bins }: { bins: Bin[] }) {
  // The bins are a fifth apart, so more digits would claim more than was measured.
  const format = (milliseconds: number): string => duration(Number(milliseconds.toPrecision(2)) / 1000);
  const [half, most, nearlyAll] = [0.5, 0.95, 0.99].map((share) => format(percentile(bins, share)));
  return (
    <Card title="Latency" note={`Median ${half} · p95 ${most} · p99 ${nearlyAll}`}>
      <Histogram bins={bins} format={format} />
    </Card>
  );
}
