import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Timeline } from '../data';
import { clock } from './format';
import type { Tone } from './parts';

const HEIGHT = 170;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400, 604_800];
/** A limit further above the lines than this would flatten them, so only the card's note gives it. */
const MAX_HEADROOM = 8;

export interface Line {
  readonly label: string;
  readonly tone: Tone;
  readonly values: number[];
}

interface Chart {
  readonly description: string;
  readonly timeline: Timeline;
  readonly lines: Line[];
  readonly limit?: { readonly label: string; readonly value: number };
  format(value: number): string;
}

export function TimeChart(chart: Chart) {
  const holder = useRef<HTMLDivElement>(null);
  const drawn = useRef<uPlot>(null);
  const [step, setStep] = useState(0);
  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    const plot = draw(chart, element);
    drawn.current = plot;
    new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT })).observe(element);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => plot.redraw());
  }, []);
  const { timeline, lines, description, format } = chart;
  const last = timeline.answered.length - 1;
  const timeOf = (at: number): number => (timeline.seconds * at) / last;
  const point = ({ currentTarget: { valueAsNumber: at } }: { currentTarget: HTMLInputElement }): void => {
    setStep(at);
    drawn.current?.setCursor({ left: drawn.current.valToPos(timeOf(at), 'x'), top: 0 });
  };
  const values = lines.map((line) => `${line.label} ${format(line.values[step] ?? 0)}`);
  return (
    <div class="chart">
      <div ref={holder} role="img" aria-label={description} />
      {/* It is not seen, and lets the arrow keys do what the pointer does. */}
      <input
        type="range"
        max={last}
        value={step}
        aria-label={description}
        aria-valuetext={[clock(timeOf(step)), ...values].join(', ')}
        onFocus={point}
        onInput={point}
      />
    </div>
  );
}

function draw({ timeline, lines, limit, format }: Chart, element: HTMLElement): uPlot {
  const times = timeline.answered.map((_, step, { length }) => (timeline.seconds * step) / (length - 1));
  const peak = Math.max(...lines.flatMap(({ values }) => values));
  const limits = limit && limit.value <= peak * MAX_HEADROOM ? [limit] : [];
  const value = (_: uPlot, amount: number | null): string => (amount === null ? '' : format(amount));
  const common = { value, points: { show: false } };
  const axis = {
    stroke: colour('muted'),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  const options: uPlot.Options = {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 14, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: 'time' } },
    scales: { x: { time: false }, y: { range: (_, __, max) => [0, (max || 1) * 1.1] } },
    axes: [
      { ...axis, size: 26, space: 60, incrs: TICK_SECONDS, grid: { show: false }, values: (_, at) => at.map(clock) },
      { ...axis, size: 54, space: 36, grid: { stroke: colour('line'), width: 1 }, values: (_, at) => at.map(format) },
    ],
    series: [
      { label: 'Time', value: (_, seconds) => (seconds === null ? '' : clock(seconds)) },
      ...lines.map(({ label, tone }) => ({
        ...common,
        label,
        width: 2,
        stroke: colour(tone),
        fill: colour(tone, '1c'),
      })),
      ...limits.map(({ label }) => ({ ...common, label, width: 1.25, stroke: colour('muted'), dash: [5, 5] })),
    ],
    hooks: { draw: [(plot) => markResumes(plot, timeline.resumes)] },
  };
  const flat = limits.map((each) => times.map(() => each.value));
  return new uPlot(options, [times, ...lines.map(({ values }) => values), ...flat], element);
}

function markResumes(plot: uPlot, resumes: number[]): void {
  plot.ctx.fillStyle = colour('muted')();
  for (const at of resumes) plot.ctx.fillRect(plot.valToPos(at, 'x', true), plot.bbox.top, 1, plot.bbox.height);
}

/** A canvas cannot use the style sheet's colours, so it looks them up each time it draws. */
function colour(name: string, alpha = ''): () => string {
  return () => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim() + alpha;
}
