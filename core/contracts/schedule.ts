import { Cron } from 'croner';
import { messageOf, UserError } from '../errors';

/** An EventBridge Scheduler expression. */
export interface ScheduleSpec {
  readonly expression: string;
  readonly timeZone: string;
}

const UNIT_MS: Readonly<Record<string, number>> = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };
/** The lowest and highest value of each cron field but the year. */
const FIELD_RANGES = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12],
  [1, 7],
];

/** The time between a rate schedule's ticks; undefined for other schedules. */
export function intervalMs({ expression }: ScheduleSpec): number | undefined {
  const [, count, unit = ''] = /^rate\(([1-9]\d*) (minute|hour|day)s?\)$/.exec(expression) ?? [];
  return count === undefined ? undefined : Number(count) * (UNIT_MS[unit] as number);
}

/** The first tick after a time, if there is one. For a rate schedule, that time is its last tick or its creation. */
export function nextTick(schedule: ScheduleSpec, after: Date): Date | undefined {
  const interval = intervalMs(schedule);
  if (interval) return new Date(after.getTime() + interval);
  const cron = cronOf(schedule);
  let tick = cron.nextRun(after);
  // Scheduler skips a time that daylight saving leaves out, where the library moves it.
  while (tick && !cron.getOnce() && !cron.match(tick)) tick = cron.nextRun(tick);
  return tick ?? undefined;
}

/** Refuses what Scheduler would refuse at deploy time, and what it would take but nobody means. */
export function checkSchedule(schedule: ScheduleSpec): void {
  const { expression, timeZone } = schedule;
  const refuse = (why: string): never => {
    throw new UserError(`the schedule ${expression} ${why}`);
  };
  try {
    new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    refuse(`has the unknown time zone ${timeZone}; use an IANA name such as Europe/Berlin`);
  }
  if (intervalMs(schedule)) return;
  if (expression.startsWith('rate'))
    refuse('is no rate that Scheduler takes; use a whole number of minutes, hours or days, from 1 minute');
  if (!/^(cron\(.+\)|at\(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\))$/.test(expression)) {
    refuse('is none of cron(…), rate(…) and at(2027-01-31T09:00:00)');
  }
  if (expression.startsWith('cron')) {
    const fields = fieldsOf(expression);
    const [minute, , day, , weekday] = fields;
    if (fields.length !== 6)
      refuse(
        `has ${fields.length} fields; write six, as in cron(0 9 * * ? *): minute, hour, day, month, weekday, year`,
      );
    if ((day === '?') === (weekday === '?'))
      refuse('needs ? in exactly one of its day and its weekday, as in cron(0 9 ? * MON *)');
    if (minute === '*' && fields.some((field) => field !== '*' && field !== '?')) {
      refuse(
        "fires every minute of those hours; set minute to '0' for once an hour, or to '0-59' if you mean every minute",
      );
    }
  }
  let hasTicks: boolean;
  try {
    // Counted from the past, so that a schedule that has run its course does not break later deploys.
    hasTicks = nextTick(schedule, new Date(0)) !== undefined;
  } catch (error) {
    throw new UserError(
      `the schedule ${expression} is invalid (${messageOf(error).replace('CronPattern: ', '')}); correct that field`,
    );
  }
  if (!hasTicks) refuse('names a day that never comes; correct its day or month');
}

function cronOf({ expression, timeZone: timezone }: ScheduleSpec): Cron {
  if (expression.startsWith('at(')) return new Cron(expression.slice('at('.length, -1), { timezone });
  const fields = fieldsOf(expression).map(withoutWrapping);
  if (fields[4] === 'L') fields[4] = 'SAT';
  return new Cron(`0 ${fields.join(' ')}`, { timezone, alternativeWeekdays: true, sloppyRanges: true, mode: '7-part' });
}

export function fieldsOf(expression: string): string[] {
  return expression.slice('cron('.length, -1).trim().split(/\s+/);
}

/** Scheduler reads the hours `20-2` as running through midnight. */
function withoutWrapping(field: string, index: number): string {
  const [lowest, highest] = FIELD_RANGES[index] ?? [];
  return field.replace(/(\d+)-(\d+)/g, (range, from, to) =>
    highest && Number(from) > Number(to) ? `${from}-${highest},${lowest}-${to}` : range,
  );
}
