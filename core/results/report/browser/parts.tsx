import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Bin } from '../data';
import { rough, whole } from './format';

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

interface ShortListProps<Item> {
  readonly items: Item[];
  readonly first: number;
  readonly noun: string;
  /** Draws each item with one link. */
  children(shown: Item[]): ComponentChildren;
}

/** The first items, and a button for the rest. */
export function ShortList<Item>({ items, first, noun, children }: ShortListProps<Item>) {
  const [isWhole, setWhole] = useState(false);
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (isWhole) holder.current?.querySelectorAll('a')[first]?.focus();
  }, [isWhole]);
  return (
    <div class="short-list" ref={holder}>
      {children(isWhole ? items : items.slice(0, first))}
      {items.length > first && (
        <button type="button" class="link" onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show fewer' : `Show ${whole(items.length)} ${noun}`}
        </button>
      )}
    </div>
  );
}

interface HistogramProps {
  readonly bins: Bin[];
  format(value: number): string;
  /** Makes each bar a link. A tap then leaves the chart, so the counts stand above the bars. */
  linkOf?(bin: Bin): string;
}

export function Histogram({ bins, format, linkOf }: HistogramProps) {
  const [current, setCurrent] = useState<Bin>();
  const tallest = Math.max(...bins.map(({ count }) => count));
  const longest = Math.max(...bins.map(({ value }) => format(value).length));
  const labelEvery = Math.ceil(bins.length / (longest > 7 ? 2 : 5));
  const describe = ({ value, below, count }: Bin): string =>
    `${format(value)}${below === undefined ? '' : ` to under ${format(below)}`}: ${whole(count)}`;
  return (
    <>
      <div class="histogram">
        {bins.map((bin, index) => {
          const show = (): void => setCurrent(bin);
          const props = { 'aria-label': describe(bin), onFocus: show, onPointerEnter: show, onClick: show };
          const bar = (
            <span style={{ height: `${(bin.count / tallest) * 100}%` }} data-count={linkOf && rough(bin.count)} />
          );
          return (
            <div key={bin.value}>
              {bin.count > 0 &&
                (linkOf ? (
                  <a href={linkOf(bin)} {...props}>
                    {bar}
                  </a>
                ) : (
                  <button type="button" {...props}>
                    {bar}
                  </button>
                ))}
              {index % labelEvery === labelEvery >> 1 && <small>{format(bin.value)}</small>}
            </div>
          );
        })}
      </div>
      <p class="note readout">{current && describe(current)}</p>
    </>
  );
}
