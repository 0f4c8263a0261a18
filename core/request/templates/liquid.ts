import { type FilterImplOptions, filters, Liquid, toValue } from 'liquidjs';
import { LIMITS } from '../../datasets/limits';

type Filter = Extract<FilterImplOptions, (...args: never[]) => unknown>;

const DAY_MILLISECONDS = 86_400_000;
const TIME_WITH_NO_ZONE = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?$/;

/** Liquid as prompts need it: strict, bounded, cut off from files, and the same on every machine. */
export const liquid = new Liquid({
  strictVariables: true,
  strictFilters: true,
  lenientIf: true,
  outputEscape: textOf,
  timezoneOffset: 0,
  locale: 'en-US',
  memoryLimit: 4 * LIMITS.renderedCharacters,
  renderLimit: LIMITS.renderMilliseconds,
});

for (const tag of ['include', 'render', 'layout']) {
  liquid.registerTag(tag, {
    parse() {
      throw new Error(`a prompt cannot read files, so put the text in place of {% ${tag} %}`);
    },
    render() {},
  });
}

liquid.registerFilter('date', function (time: unknown, ...options: unknown[]) {
  return (filters.date as Filter).call(this, inUtc(time), ...options);
});

liquid.registerFilter('add_days', (time: unknown, days: unknown) => {
  const shifted = new Date(Date.parse(String(inUtc(time))) + Number(days) * DAY_MILLISECONDS);
  if (Number.isNaN(shifted.getTime())) {
    throw new Error('add_days needs an ISO time and a number, as in {{ scheduled_time | add_days: -1 }}');
  }
  return shifted.toISOString();
});

/** How a value reads in a prompt. */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  const plain = toValue(value);
  if (plain === null || plain === undefined) return '';
  return typeof plain === 'object' ? JSON.stringify(plain) : String(plain);
}

/** JavaScript would take such a time to be in the machine's zone. */
function inUtc(time: unknown): unknown {
  return typeof time === 'string' && TIME_WITH_NO_ZONE.test(time) ? `${time.replace(' ', 'T')}Z` : time;
}
