import { isObject, type JsonObject } from '../json';
import { EVENT_SOURCE, type JobSpec } from './job';
import { parseStartInput, type StartInput } from './start-input';
import { sourcesOf } from './variables';

/** Reads what a person, a program or an EventBridge rule gave the state machine of the job with this name. */
export function readStartInput(raw: unknown, job: JobSpec, name: string): StartInput | { readonly skip: string } {
  if (!isObject(raw) || typeof raw.source !== 'string' || !isObject(raw.detail)) return parseStartInput(raw);
  if (raw.source === EVENT_SOURCE) return afterRun(raw.detail, job, name);
  // EventBridge may deliver an event twice.
  return parseStartInput({
    scheduledTime: raw.time || undefined,
    idempotencyKey: raw.id ? `event ${raw.id}` : undefined,
  });
}

function afterRun(event: JsonObject, job: JobSpec, name: string): ReturnType<typeof readStartInput> {
  const { run, attempt, scheduledTime, results, summary, isTest } = event;
  const after = [...(Array.isArray(event.after) ? event.after : []), event.job].filter(Boolean);
  // A failure would be announced, and might start the circle again.
  if (after.includes(name)) return { skip: `The jobs start each other in a circle: ${[...after, name].join(', ')}` };
  if (isTest) return { skip: "The other job's rows were a pipeline's test" };
  const { rows: root } = sourcesOf(job);
  const isSource = root !== undefined && String(results ?? summary).startsWith(`s3://${job.dataset?.bucket}/${root}`);
  if (isSource && !results) return { skip: "The other job's run has no results" };
  const idempotencyKey = `run ${run} ${attempt}`;
  return parseStartInput({ key: isSource ? results : undefined, scheduledTime, idempotencyKey, after });
}
