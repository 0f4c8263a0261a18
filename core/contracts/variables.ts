import { UserError } from '../errors';
import type { JsonObject } from '../json';
import { PromptTemplate } from '../request/templates/template';
import { type JobSpec, SCHEDULED_TIME } from './job';
import type { RunSpec } from './run';
import { type Templates, templatesOf } from './templates';

/** The names that a job reads outside its rows: in keys and in subjects. */
function namesAroundRows({ dataset, inputs, deliveries }: JobSpec): string[] {
  const texts = [
    dataset?.key,
    ...Object.values(inputs).map((input) => 'key' in input && input.key),
    ...deliveries.map((each) => 'subject' in each && each.subject),
  ];
  return new PromptTemplate(texts, 'keys and subjects').variables;
}

/** The names that have a value in every run. */
export function suppliedNames(job: JobSpec): string[] {
  return [SCHEDULED_TIME, ...Object.keys(job.run.variables ?? {}), ...Object.keys(job.inputs)];
}

/** A job's templates. Their columns are the names that no variable supplies. */
export function templatesOfJob(job: JobSpec): Templates {
  const supplied = [...suppliedNames(job), ...job.requiredVariables];
  return templatesOf(
    { ...job.run, properties: job.properties },
    Object.fromEntries(supplied.map((name) => [name, ''])),
  );
}

/** The variables that whoever starts a run must give. */
export function requiredNames(job: JobSpec): string[] {
  const supplied = suppliedNames(job);
  const needed = [
    ...job.requiredVariables,
    ...namesAroundRows(job),
    ...(job.dataset ? [] : templatesOfJob(job).columns),
  ];
  return [...new Set(needed)].filter((name) => !supplied.includes(name));
}

/** Throws unless these are the variables that the job needs. A misspelt one would leave its default in force. */
export function checkVariableNames(
  job: JobSpec,
  given: string[],
  how = 'as a variable of the run (--var NAME=VALUE)',
): void {
  const required = requiredNames(job);
  const known = [...required, ...suppliedNames(job)];
  const unknown = given.filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    throw new UserError(
      `The job has no variable ${unknown.join(', ')}; it has ${known.join(', ')}. Declare others in variables or requiredVariables`,
    );
  }
  const missing = required.filter((name) => !given.includes(name));
  if (missing.length > 0) throw new UserError(`Nothing fills ${missing.join(', ')}; give each ${how}`);
}

/** A run's variables, but for the job's inputs. */
export function variablesOf(job: JobSpec, given: JsonObject, scheduledTime: string): JsonObject {
  checkVariableNames(job, Object.keys(given));
  return { ...job.run.variables, [SCHEDULED_TIME]: scheduledTime, ...given };
}

export function runSpecOf({ endpoint, properties, run }: JobSpec, variables: JsonObject): RunSpec {
  return { ...run, endpoint, properties, variables };
}

export function fillText(template: string, place: string, variables: JsonObject): string {
  return new PromptTemplate(template, place).render(variables) as string;
}

/** A time in the form that EventBridge Scheduler gives. */
export function toScheduledTime(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, 'Z');
}
