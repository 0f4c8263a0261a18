import type { IConstruct } from 'constructs';
import type { JobSpec } from '../../../core/contracts/job';
import { slotsIn } from '../../../core/contracts/slots';
import { requiredNames, runSpecOf, suppliedNames, templatesOfJob } from '../../../core/contracts/variables';
import { UserError } from '../../../core/errors';
import { listNames } from '../../../core/json';
import type { ChatRequest } from '../../../core/request/schema';
import { nearest } from '../../../core/request/spelling';
import { Condition } from '../../../core/request/templates/condition';
import { PromptTemplate } from '../../../core/request/templates/template';
import { resultTable } from '../../../core/results/columns';
import { declaredShape, isAboutRun } from '../../../core/results/shape';
import { jobRoot } from '../../../core/storage/layout';
import type { Dataset } from '../../dataset';
import type { IResultsSource } from '../../job-input';
import { definitionOf } from './definition';

/** For each app, its jobs by their roots, each with the roots of those that it follows. */
const chains = new WeakMap<IConstruct, Map<string, { path: string; follows: string[] }>>();

const earlierJobs = new WeakMap<JobSpec, ReturnType<typeof definitionOf>>();

/** The job whose results are this one's rows, if the app declares it. */
export function earlierJobOf(spec: JobSpec): ReturnType<typeof definitionOf> {
  return earlierJobs.get(spec);
}

/** Throws at synth for a circle of jobs, and for a name that an earlier job's results or a delivered row would lack. */
export function checkWorkflow(
  job: IConstruct,
  props: { readonly dataset?: Dataset; readonly runAfter?: IResultsSource },
  spec: JobSpec,
  request: ChatRequest,
): void {
  refuseCircle(job, jobRoot(spec.name), [props.runAfter?.prefix ?? [], spec.dataset?.resultsOf ?? []].flat());
  checkDeliveries(spec, request);
  const source = props.dataset?._source;
  const earlier = source && 'job' in source ? definitionOf(source.job as object) : undefined;
  earlierJobs.set(spec, earlier);
  const columns = earlier && resultColumns(earlier.spec, earlier.request);
  if (!columns) return;
  const { dataset, members } = templatesOfJob(spec);
  const row = Object.fromEntries(columns.map((name) => [name, null]));
  const known = columns.filter((name) => !isAboutRun(name, row));
  checkNames(
    [...dataset.columns, ...(members?.names ?? [])],
    known,
    `the results of ${earlier.spec.name} have`,
    "that job's",
  );
}

/** Only an imported job can close a circle, as any other is declared before those that follow it. */
function refuseCircle(job: IConstruct, root: string, follows: string[]): void {
  const jobs = chains.get(job.node.root) ?? new Map();
  chains.set(job.node.root, jobs.set(root, { path: job.node.path, follows }));
  const visit = (at: string, way: string[]): void => {
    const { path, follows: earlier = [] } = jobs.get(at) ?? {};
    if (at === root && way.length > 0)
      throw new UserError(
        `the jobs follow each other in a circle (${[...way, path].join(' after ')}); remove one runAfter or fromResultsOf`,
      );
    for (const each of new Set<string>(earlier)) visit(each, [...way, path]);
  };
  visit(root, []);
}

function checkDeliveries(spec: JobSpec, request: ChatRequest): void {
  for (const delivery of spec.deliveries) {
    if (delivery.kind === 'parameter' && spec.dataset)
      throw new UserError(
        'a parameter holds a single answer, and this job has a dataset; deliver to a queue or a topic',
      );
    const names = [
      ...(delivery.where === undefined ? [] : new Condition(delivery.where, "a delivery's where").variables),
      ...new PromptTemplate('subject' in delivery && delivery.subject, 'subject').variables,
    ];
    const columns = names.length > 0 && resultColumns(spec, request);
    const others = [...suppliedNames(spec), ...requiredNames(spec), ...templatesOfJob(spec).columns];
    if (columns) checkNames(names, [...columns, ...others], 'a delivered row has', "the job's");
  }
}

/** Undefined where only a deployment or a run can tell. */
function resultColumns(spec: JobSpec, request: ChatRequest): string[] | undefined {
  if (slotsIn([request.response_format, spec.run.carry]).length > 0) return undefined;
  const shape = declaredShape(runSpecOf(spec, {}), request);
  return shape.carriesAll ? undefined : resultTable(shape).names;
}

function checkNames(names: string[], known: string[], holder: string, owner: string): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const closest = nearest(unknown, known);
  throw new UserError(
    `${holder} no column ${JSON.stringify(unknown)}, only ${listNames([...new Set(known)])}; ` +
      `${closest ? `write ${closest}` : 'correct the name'}, or add it to ${owner} carry or schema`,
  );
}
