import { Readable } from 'node:stream';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { DescribeExecutionCommand } from '@aws-sdk/client-sfn';
import type { ActionSpec } from '../../core/contracts/action';
import { zipped } from '../../core/datasets/archive';
import { outputVariables, type PassedRun } from '../../core/results/output-variables';
import { passes } from '../../core/results/summary';
import { JobRun, type JobSummary, runSuffixOf, type SoleAnswer } from '../../core/storage/job-files';
import { ANSWER_FILE, JOB_KEYS } from '../../core/storage/layout';
import { readRecord } from '../../core/storage/store';
import { type PipelineJob, writeArtifact } from './artifacts';
import { type ReachedJob, reach } from './job-access';
import { describeFailure, detailOf, findExcuse } from './overrides';
import { linkTo, type Outcome } from './report';

/** Looks at the run once. The pipeline goes on only if the run passed or has an excuse. */
export async function follow(action: ActionSpec, job: PipelineJob, execution: string): Promise<Outcome> {
  const reached = await reach(action, job.id);
  const { status, cause } = await reached.sfn.send(new DescribeExecutionCommand({ executionArn: execution }));
  if (status === 'RUNNING') return { kind: 'running', execution, failures: 0 };

  const found = await findSummary(reached, execution);
  if (!found || (passes(found) && status !== 'SUCCEEDED')) {
    const message = cause ?? `The run ended as ${status} before it had a verdict; retry the action`;
    return { kind: 'failed', execution, message };
  }
  const summary = passes(found) ? found : { ...found, excuse: await findExcuse(action, found) };
  if (!passes(summary)) return { kind: 'failed', execution, message: describeFailure(action, summary) };

  const run = { summary, answer: await findReport<SoleAnswer>(reached, summary.run, ANSWER_FILE) };
  const variables = outputVariables(run, action.reads, linkTo(execution));
  await writeArtifact(job, () => resultsZip(reached, run));
  const message = summary.excuse
    ? `Let through (${summary.excuse}). ${detailOf(summary)}`
    : `${summary.succeeded - summary.rejected} of ${summary.rows} passed.`;
  return { kind: 'passed', execution, message, variables };
}

/** By way of the reports, as the runs' own folders hold the job's prompts and are closed to us. */
async function findSummary(job: ReachedJob, execution: string): Promise<JobSummary | undefined> {
  const id = (await job.store.folders(JOB_KEYS.reports)).findLast((each) => each.endsWith(runSuffixOf(execution)));
  return id === undefined ? undefined : findReport<JobSummary>(job, id, 'summary.json');
}

/** It lists first: we may not list the whole bucket, so S3 would answer a read of a missing key with 403. */
async function findReport<Report extends { version: 1 }>(
  { store }: ReachedJob,
  run: string,
  name: string,
): Promise<Report | undefined> {
  const key = new JobRun(store, run).reportKey(name);
  return (await store.list(key, 1)).length > 0 ? readRecord<Report>(store, key, 1) : undefined;
}

async function resultsZip(job: ReachedJob, { summary, answer }: PassedRun): Promise<Readable> {
  const prefix = new JobRun(job.store, summary.run).resultsPrefix(summary);
  const parts = (await job.store.list(prefix)).map(({ key }) => ({
    name: `results/${key.slice(prefix.length)}`,
    open: async () =>
      (await job.s3.send(new GetObjectCommand({ Bucket: job.bucket, Key: job.root + key }))).Body as Readable,
  }));
  const text = (name: string, content: string) => ({ name, open: async () => Readable.from([Buffer.from(content)]) });
  return zipped([
    text('summary.json', JSON.stringify(summary)),
    ...(answer ? [text('answer.txt', answer.content)] : []),
    ...parts,
  ]);
}
