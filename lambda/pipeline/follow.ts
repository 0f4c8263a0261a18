import { Readable } from 'node:stream';
import { DescribeExecutionCommand } from '@aws-sdk/client-sfn';
import type { ActionSpec } from '../../core/contracts/action';
import { runSuffixOf } from '../../core/contracts/run-id';
import { zipped } from '../../core/datasets/archive';
import { describeOverride } from '../../core/gates/gate';
import { outputVariables, type PassedRun } from '../../core/results/output-variables';
import { ANSWER_FILE, JOB_KEYS, RunKeys } from '../../core/storage/layout';
import type { JobSummary, SoleAnswer } from '../../core/storage/records/job';
import { passes } from '../../core/storage/records/summary';
import { readRecord } from '../../core/storage/store';
import { type PipelineJob, writeArtifact } from './artifacts';
import { clientsFor, type JobClients } from './job-access';
import { describeFailedRun, findOverride } from './overrides';
import { type ActionResult, linkTo } from './report';

/** Looks at the run once. The pipeline goes on only if the run passed or is overridden. */
export async function follow(action: ActionSpec, job: PipelineJob, execution: string): Promise<ActionResult> {
  const clients = await clientsFor(action, job.id);
  const { status, cause } = await clients.sfn.send(new DescribeExecutionCommand({ executionArn: execution }));
  if (status === 'RUNNING') return { kind: 'running', execution, failures: 0 };

  const found = await findSummary(clients, execution);
  if (!found || (passes(found) && status !== 'SUCCEEDED')) {
    const message = cause ?? `The run ended as ${status} before it had a verdict; retry the action`;
    return { kind: 'failed', execution, message };
  }
  const override = passes(found) ? undefined : await findOverride(action, found);
  const summary = override ? { ...found, override: override.kind, excuse: describeOverride(override) } : found;
  if (!passes(summary)) return { kind: 'failed', execution, message: describeFailedRun(action, summary) };

  const run = { summary, answer: await findReport<SoleAnswer>(clients, summary.run, ANSWER_FILE) };
  const variables = outputVariables(run, action.reads, linkTo(execution));
  await writeArtifact(job, () => resultsZip(clients, run));
  const message = summary.excuse
    ? `Let through (${summary.excuse}). ${summary.detail ?? summary.cause}`
    : `${summary.succeeded - summary.rejected} of ${summary.rows} passed.`;
  return { kind: 'passed', execution, message, variables };
}

/** By way of the reports, as the runs' own folders hold the job's prompts and are closed to us. */
async function findSummary(job: JobClients, execution: string): Promise<JobSummary | undefined> {
  const id = (await job.store.folders(JOB_KEYS.reports)).findLast((each) => each.endsWith(runSuffixOf(execution)));
  return id === undefined ? undefined : findReport<JobSummary>(job, id, 'summary.json');
}

/** It lists first: we may not list the whole bucket, so S3 would answer a read of a missing key with 403. */
async function findReport<Report extends { version: 1 }>(
  { store }: JobClients,
  run: string,
  name: 'summary.json' | typeof ANSWER_FILE,
): Promise<Report | undefined> {
  const key = new RunKeys(run).report(name);
  return (await store.list(key, 1)).length > 0 ? readRecord<Report>(store, key, 1) : undefined;
}

async function resultsZip(job: JobClients, { summary, answer }: PassedRun): Promise<Readable> {
  const prefix = new RunKeys(summary.run).results(summary);
  const parts = (await job.store.list(prefix)).map(({ key }) => ({
    name: `results/${key.slice(prefix.length)}`,
    open: () => job.store.stream(key),
  }));
  const text = (name: string, content: string) => ({ name, open: async () => Readable.from([Buffer.from(content)]) });
  return zipped([
    text('summary.json', JSON.stringify(summary)),
    ...(answer ? [text('answer.txt', answer.content)] : []),
    ...parts,
  ]);
}
