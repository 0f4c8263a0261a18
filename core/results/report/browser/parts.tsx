import type { ComponentChildren } from 'preact';
import type { Bin } from '../data';
import { whole } from './format';

/** A class that sets the colour of what it is on. */
export type Tone = 'accent' | 'answered' | 'rejected' | 'failed' | 'skipped';

interface Titled {
  readonly title: string;
  readonly note?: string;
  readonly children: ComponentChildren;
}

export function Section({ title, note, children }: Titled) {
  return (
    <section aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        {note && <p>{note}</p>}
      </div>
      {children}
    </section>
  );
}

export function Card({ title, note, children }: Titled) {
  return (
    <div class="card">
      <h3>{title}</h3>
      <p class="note">{note}</p>
      {children}
    </div>
  );
}

/** Repeats a figure that stands beside it, so screen readers skip it. */
export function Bar({ share, tone = 'accent' }: { share: number; tone?: Tone }) {
  return (
    <div class="bar" aria-hidden="true">
      {share > 0 && <span class={tone} style={{ width: `${Math.min(1, share) * 100}%` }} />}
    </div>
  );
}

export function Histogram({ bins, format }: { bins: Bin[]; format(value: number): string }) {
  const tallest = Math.max(...bins.map(({ count }) => count));
  const labelEvery = Math.ceil(bins.length / 5);
  const describe = ({ value, count }: Bin): string => `${format(value)}: ${whole(count)}`;
  return (
    <div class="histogram" role="img" aria-label={bins.map(describe).join('; ')}>
      {bins.map((bin, index) => (
        <div key={bin.value} title={describe(bin)}>
          {bin.count > 0 && <span style={{ height: `${(bin.count / tallest) * 100}%` }} />}
          {index % labelEvery === labelEvery >> 1 && <small>{format(bin.value)}</small>}
        </div>
      ))}
    </div>
  );
}
