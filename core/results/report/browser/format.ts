export { dollars } from '../../../providers/prices/spend';
export { percent } from '../../percent';

const formatter = (options: Intl.NumberFormatOptions) => new Intl.NumberFormat('en-US', options).format;

export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: 'compact', maximumSignificantDigits: 3 });
export const rough = formatter({ notation: 'compact' });
export const precise = formatter({ maximumSignificantDigits: 15 });

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 90 * 60 ? `${Number((seconds / 60).toFixed(1))} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Such as 2:05 or 1:02:05. */
export function clock(seconds: number): string {
  const rounded = Math.round(seconds);
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const parts = hours > 0 ? [hours, minutes, rounded % 60] : [minutes, rounded % 60];
  return parts.map((part, index) => String(part).padStart(index > 0 ? 2 : 1, '0')).join(':');
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}
