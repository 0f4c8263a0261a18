import type { Context } from 'aws-lambda';
import type { Cursor, StepEvent } from '../../core/contracts/steps';
import { messageOf, summaryOf, UserError } from '../../core/errors';
import { log } from '../log';
import { begin } from './begin';
import { collectResults } from './collect';
import { deploy, type JobResourceEvent } from './deploy';
import { finish } from './finish';
import { keepHouse } from './housekeeping';
import { type Clock, clockFor } from './job';
import { keepDetail } from './outcome';
import { planRun } from './plan';
import { work } from './work';

export async function handler(event: StepEvent | JobResourceEvent, context: Context): Promise<unknown> {
  if ('RequestType' in event) return deploy(event, context);
  const clock = clockFor(context.getRemainingTimeInMillis());
  if (event.step === 'housekeeping') return keepHouse(clock);
  if (event.step === 'work') return work(event.cursor, clock);
  try {
    return await takeStep(event, clock);
  } catch (error) {
    // Anything else may pass, so it is thrown for the state machine to retry.
    if (!(error instanceof UserError) || event.step === 'finish') throw error;
    log({ step: event.step, run: event.cursor.run, error: summaryOf(error) });
    await keepDetail(event.cursor, messageOf(error));
    return {
      ...event.cursor,
      next: 'finish',
      waitSeconds: 0,
      error: { Error: error.name, Cause: summaryOf(error) },
    } satisfies Cursor;
  }
}

function takeStep(
  { step, cursor, execution, input }: Extract<StepEvent, { execution: unknown }>,
  clock: Clock,
): Promise<Cursor> {
  switch (step) {
    case 'begin':
      return begin(execution, input);
    case 'plan':
      return planRun(cursor, execution, clock);
    case 'collect':
      return collectResults(cursor, clock);
    case 'finish':
      return finish(cursor, execution);
  }
}
