import type { Cursor } from '../../contracts/steps';
import { summaryOf, type UserError } from '../../errors';
import type { Cause } from '../../gates/gate';
import { isObject, parseJson, shorten } from '../../json';
import { RunKeys } from '../../storage/layout';
import type { JobPorts } from './ports';

const MAX_CAUSE = 2000;

/** Stores the full message, which may quote a row, and returns what may stand in the execution's history. */
export async function recordError(
  { run, attempt = 0 }: Cursor,
  error: UserError,
  { store }: JobPorts,
): Promise<Cursor['error']> {
  if (run) await store.write(new RunKeys(run).marker(`error-${attempt}.txt`), error.message);
  return { Error: error.name, Cause: summaryOf(error) };
}

/** Why a step failed, from what `recordError` returned or the state machine caught. */
export async function causeOf(
  { run, attempt = 0, error }: Cursor,
  { store }: JobPorts,
  advice: string,
): Promise<Cause> {
  const thrown = parseJson(error?.Cause ?? '');
  const message = isObject(thrown) ? thrown.errorMessage : error?.Cause;
  const cause = shorten(
    error?.Error === 'UserError' ? String(message) : `A step failed (${error?.Error}: ${message}); ${advice}`,
    MAX_CAUSE,
  );
  const detail = run && (await store.read(new RunKeys(run).marker(`error-${attempt}.txt`)));
  return { cause, detail: detail?.toString() || cause };
}
