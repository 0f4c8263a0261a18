import { UserError } from '../errors';
import type { JsonObject } from '../json';
import { PromptTemplate } from '../request/templates/template';
import { type JobSpec, SCHEDULED_TIME } from './job';
import type { RunSpec, Sources } from './run';
import { type Templates, templatesOf } from './templates';

/** The root of the job whose results a key is among. */
const ROOT_OF_RESULTS = /^jobs\/[^/]+\/(?=results\/)/;

/** The names that a job reads outside its rows: in keys and in subjects. */
function namesAroundRows({ dataset, inputs, deliveries }: JobSpec): string[] {
  const texts = [
    dataset?.key,
    ...Object.values(inputs).map((input) => 'key' in input && input.key),
    // With a dataset, a subject's other names are columns.
    ...deliveries.map((each) => !dataset && 'subject' in each && each.subject),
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
  return templatesOf(runSpecOf(job, {}), Object.fromEntries(supplied.map((name) => [name, ''])));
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

export function runSpecOf(job: JobSpec, variables: JsonObject): RunSpec {
  const { endpoint, properties, run, dataset } = job;
  const { where = dataset?.where, groupBy = dataset?.groupBy } = run;
  const sources = { ...sourcesOf(job), rows: dataset?.resultsOf };
  return { ...run, endpoint, properties, variables, where, groupBy, sources };
}

/** The jobs whose results a job reads, also where its dataset only points at their folder. */
export function sourcesOf({ dataset, inputs }: JobSpec): Sources {
  const variables = Object.entries(inputs).flatMap(([name, input]) => ('root' in input ? [[name, input.root]] : []));
  return {
    rows: dataset?.resultsOf ?? ROOT_OF_RESULTS.exec(dataset?.prefix ?? '')?.[0],
    variables: Object.fromEntries(variables),
  };
}

export function fillText(template: string, place: string, variables: JsonObject): string {
  return new PromptTemplate(template, place).render(variables) as string;
}

/** A time in the form that EventBridge Scheduler gives. */
export function toScheduledTime(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, 'Z');
}
