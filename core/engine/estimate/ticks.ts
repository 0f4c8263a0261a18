import { fieldsOf, intervalMs, nextTick, type ScheduleSpec } from '../../contracts/schedule';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const YEAR_MS = 365 * DAY_MS;

/** How often a schedule fires in a month, on average over the next twelve. Undefined where it fires only once. */
export function ticksPerMonth(schedule: ScheduleSpec, now = Date.now()): number | undefined {
  const interval = intervalMs(schedule);
  if (interval) return YEAR_MS / interval / 12;
  if (!schedule.expression.startsWith('cron(')) return undefined;
  // Minutes, hours and days are counted apart, as a year may hold half a million ticks.
  const [minutes, hours, ...days] = fieldsOf(schedule.expression);
  const perHour = countTicks(`${minutes} * * * ? *`, now, HOUR_MS);
  const hoursPerDay = countTicks(`0 ${hours} * * ? *`, now, DAY_MS);
  const daysPerYear = countTicks(`0 0 ${days.join(' ')}`, now, YEAR_MS);
  return (perHour * hoursPerDay * daysPerYear) / 12;
}

function countTicks(fields: string, from: number, span: number): number {
  const schedule = { expression: `cron(${fields})`, timeZone: 'UTC' };
  let count = 0;
  let tick = nextTick(schedule, new Date(from));
  for (; tick && tick.getTime() <= from + span; tick = nextTick(schedule, tick)) count++;
  return count;
}
