import {
  CaseTag,
  Context,
  type FilterImplOptions,
  filters,
  IfTag,
  Liquid,
  type Template,
  toValue,
  UnlessTag,
  Value,
} from 'liquidjs';
import { inFull } from '../../json';
import { attachmentsOf, refuseBytes } from './attachments';
import { equals, isTrue, operators } from './conditions';

export const RENDER_LIMITS = {
  characters: 32 * 2 ** 20,
  milliseconds: 2_000,
  /** For a range, or any other one step that makes far more than the template was given. */
  items: 1_000_000,
} as const;

type Filter = Extract<FilterImplOptions, (...args: never[]) => unknown>;

const DAY_MILLISECONDS = 86_400_000;
const TIME_WITH_NO_ZONE = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?$/;

/** Liquid as prompts need it: strict, bounded, cut off from files, and the same on every machine. */
export const liquid = new Liquid({
  strictVariables: true,
  strictFilters: true,
  lenientIf: true,
  operators,
  outputEscape: textOf,
  timezoneOffset: 0,
  locale: 'en-US',
  memoryLimit: 4 * RENDER_LIMITS.characters,
  renderLimit: RENDER_LIMITS.milliseconds,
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

liquid.registerFilter('attach', { raw: true, handler: attachmentsOf });

liquid.registerFilter('as_condition', isTrue);

// Liquid leaves the comparing to any value that has these five methods.
liquid.registerFilter('as_case', (value: unknown) => {
  const never = (): boolean => false;
  return { equals: (other: unknown) => equals(value, other), gt: never, geq: never, lt: never, leq: never };
});

/** These tags test their values without an operator, so a last filter brings in our rules. */
export function applyConditionRules(node: Template): void {
  const add = (filter: string, value: Value): unknown =>
    value.filters.push(...new Value(`0 | ${filter}`, liquid).filters);
  if (node instanceof CaseTag) add('as_case', node.value);
  if (node instanceof IfTag || node instanceof UnlessTag)
    for (const { value } of node.branches) add('as_condition', value);
}

/** Liquid's memory limit must leave room for long texts, which would let a range take gigabytes. */
export function boundedContext(values: object, globals: object): Context {
  const context = new Context(values, liquid.options, { globals, sync: true }, { liquid });
  const { memoryLimit } = context;
  const use = memoryLimit.use.bind(memoryLimit);
  let mostItems: number | undefined;
  memoryLimit.use = (count) => {
    if (count > RENDER_LIMITS.items) {
      mostItems ??= 4 * JSON.stringify([values, globals]).length;
      if (count > mostItems) throw new Error(`limit exceeded: a range may have ${inFull(RENDER_LIMITS.items)} items`);
    }
    use(count);
  };
  return context;
}

/** How a value reads in a prompt. */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  const plain = toValue(value);
  if (plain === null || plain === undefined) return '';
  return typeof plain === 'object' ? JSON.stringify(plain, refuseBytes) : String(plain);
}

/** JavaScript would take such a time to be in the machine's zone. */
function inUtc(time: unknown): unknown {
  return typeof time === 'string' && TIME_WITH_NO_ZONE.test(time) ? `${time.replace(' ', 'T')}Z` : time;
}
