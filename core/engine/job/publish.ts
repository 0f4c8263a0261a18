import { reportPage } from '../../results/report/page';
import { JobFiles, type JobRun, timeOfResults } from '../../storage/job-files';
import { JOB_KEYS } from '../../storage/layout';
import type { JobSummary, Latest, RunRequest } from '../../storage/records/job';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Summary } from '../../storage/records/summary';
import { writeRecord } from '../../storage/store';
import type { JobPorts } from './ports';
import { isTest } from './run-inputs';

/** Writes the report, the pointer to the latest run and, last, the summary, which marks the attempt as finished. */
export async function publish(
  run: JobRun,
  request: RunRequest,
  prepared: PreparedRun | undefined,
  result: Summary,
  ports: JobPorts,
): Promise<JobSummary> {
  const { store, keys, id } = run;
  const { attempt, scheduledTime, input } = request;
  const summaryKey = keys.report('summary.json');
  let summary: JobSummary = {
    ...result,
    attempt,
    scheduledTime,
    after: input.after,
    isTest: isTest(request) || undefined,
  };
  if (prepared?.stage === 'ready') {
    const results = store.address(keys.results(request));
    summary = { ...summary, results, report: await writeReport(run, request, prepared, result, ports) };

    const pointer: Latest = { version: 1, run: id, scheduledTime, results, summary: store.address(summaryKey) };
    const latest = await new JobFiles(store).findLatest();
    const isComplete = result.status === 'succeeded' || result.status === 'rejected';
    if (isComplete && !summary.isTest && (!latest || timeOfResults(pointer) >= timeOfResults(latest)))
      await writeRecord(store, JOB_KEYS.latest, pointer);
  }
  await writeRecord(store, summaryKey, summary);
  return summary;
}

/** Returns its address. A run whose results are written does not fail for want of a report. */
async function writeReport(
  run: JobRun,
  request: RunRequest,
  prepared: PreparedRun,
  summary: Summary,
  { store, log }: JobPorts,
): Promise<string | undefined> {
  const key = run.keys.report('report.html');
  const { attempt, job } = request;
  const options = {
    title: job.name,
    attempt,
    results: store.address(run.keys.results(request)),
    showText: job.reportShowsText,
  };
  try {
    await store.write(key, await reportPage(run, prepared, summary, options));
    return store.address(key);
  } catch (error) {
    log({ step: 'finish', run: run.id, error: `The report could not be made (${(error as Error).name})` });
    return undefined;
  }
}
