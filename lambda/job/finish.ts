import type { Cursor, Execution } from '../../core/contracts/steps';
import { messageOf, summaryOf, UserError } from '../../core/errors';
import { type Answer, readAnswer } from '../../core/providers/replies/answer';
import { jsonOf } from '../../core/providers/replies/fields';
import { reportPage } from '../../core/results/report/page';
import { chunkResults } from '../../core/results/row-results';
import { failedSummary, passes, type Summary } from '../../core/results/summary';
import {
  type JobRun,
  type JobSummary,
  type Latest,
  type RunRequest,
  type SoleAnswer,
  timeOfResults,
} from '../../core/storage/job-files';
import { ANSWER_FILE, JOB_KEYS } from '../../core/storage/layout';
import type { Plan } from '../../core/storage/records/prepared';
import { writeRecord } from '../../core/storage/store';
import { emitMetrics, log } from '../log';
import { announce, publicSummary } from './announce';
import { firstRequest, newRunOf, saveRequest } from './begin';
import { deliver } from './deliver';
import { dimensions, job, store } from './job';
import { errorOf, outcomeOf } from './outcome';
import { clearInbox, trimOldRuns } from './retention';

/** Leaves room in a state's 256 KB. */
const MAX_ANSWER_IN_OUTPUT = 100_000;

/** Sums the run up, delivers its answer, says so on EventBridge, and lets the next run in. */
export async function finish(cursor: Cursor, execution: Execution): Promise<Cursor> {
  const { run: id, turn, attempt } = cursor;
  if (id === undefined || turn === undefined) return end(await recordRefusal(cursor, execution), execution);
  const run = job.run(id);
  const request = await run.readRequest();
  const stored = await run.findSummary();
  const plan = await run.findPlan();
  const answer = plan?.stage === 'ready' && !request.job.dataset ? await soleAnswer(run, request, plan) : undefined;
  // A retry of this step finds its summary, and a redrive must not touch what is another's by now.
  const finished = stored?.attempt === attempt ? stored : undefined;
  if (await job.lock.isTakenOver(turn))
    return end(finished ?? failedSummary(id, await errorOf(cursor)), execution, answer);

  if (answer && request.input.inbox) await keepForPipeline(run, answer);
  const summary =
    finished ??
    (await publish(
      run,
      request,
      plan,
      await delivered(run, request, plan, await outcomeOf(run, request, plan, cursor), answer),
    ));
  // The next run tidies what this one could not.
  await trimOldRuns(run, request).catch((error) => log({ step: 'finish', run: id, error: summaryOf(error) }));
  if (request.input.inbox) await clearInbox();
  await job.lock.release(turn, { execution: execution.arn, run: id });
  return end(summary, execution, answer);
}

/** An execution that could not begin sets off the alarm too, so `status` must have a run to show for it. */
async function recordRefusal(cursor: Cursor, execution: Execution): Promise<Summary> {
  const run = newRunOf(execution);
  const outcome = failedSummary(run.id, await errorOf(cursor));
  const deployed = await job.findDeployed();
  if (!deployed) return outcome;
  const request = firstRequest(deployed.spec, {}, execution);
  await saveRequest(run, request);
  return publish(run, request, undefined, outcome);
}

/** The outcome once the answer, if there is one to deliver, has been taken or refused. */
async function delivered(
  run: JobRun,
  request: RunRequest,
  plan: Plan | undefined,
  outcome: Summary,
  answer?: Answer,
): Promise<Summary> {
  try {
    if (plan && answer && passes(outcome)) await deliver(run, request.job, answer, plan.spec.variables ?? {});
    return outcome;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return failedSummary(run.id, { cause: summaryOf(error), detail: messageOf(error) }, outcome);
  }
}

async function soleAnswer(run: JobRun, { attempt }: RunRequest, plan: Plan): Promise<Answer | undefined> {
  const row = (await chunkResults(run, plan, attempt, 0)).resultOf(0);
  return row.reply === undefined ? undefined : readAnswer(JSON.parse(row.reply));
}

function keepForPipeline(run: JobRun, answer: Answer): Promise<void> {
  const record: SoleAnswer = { version: 1, content: answer.content, json: jsonOf(answer) };
  return writeRecord(store, run.reportKey(ANSWER_FILE), record);
}

/** Writes the report, the pointer and, last, the summary, which marks the attempt as finished. */
async function publish(
  run: JobRun,
  request: RunRequest,
  plan: Plan | undefined,
  outcome: Summary,
): Promise<JobSummary> {
  const { attempt, scheduledTime } = request;
  const summaryKey = run.reportKey('summary.json');
  let summary: JobSummary = { ...outcome, attempt, scheduledTime };
  if (plan?.stage === 'ready') {
    const results = store.address(run.resultsPrefix(request));
    summary = { ...summary, results, report: await writeReport(run, request, plan, outcome) };

    const latest = await job.findLatest();
    const isComplete = outcome.status === 'succeeded' || outcome.status === 'rejected';
    // Rows that stand in for the job's own dataset are a test, which readers of the pointer must not get.
    const isTest = request.input.inbox?.dataset !== undefined && !request.job.dataset?.fromPipeline;
    if (isComplete && !isTest && (!latest || timeOfResults({ run: run.id, scheduledTime }) >= timeOfResults(latest))) {
      await writeRecord<Latest>(store, JOB_KEYS.latest, {
        version: 1,
        run: run.id,
        scheduledTime,
        results,
        summary: store.address(summaryKey),
      });
    }
  }
  await writeRecord(store, summaryKey, summary);
  return summary;
}

/** Returns its address. A run whose results are written does not fail for want of a report. */
async function writeReport(
  run: JobRun,
  { attempt, job: spec }: RunRequest,
  plan: Plan,
  summary: Summary,
): Promise<string | undefined> {
  const key = run.reportKey('report.html');
  try {
    await store.write(
      key,
      await reportPage(run, plan, summary, { title: spec.name, attempt, showText: spec.reportShowsText }),
    );
    return store.address(key);
  } catch (error) {
    log({ step: 'finish', run: run.id, error: `The report could not be made (${(error as Error).name})` });
    return undefined;
  }
}

async function end(summary: Summary, execution: Execution, answer?: Answer): Promise<Cursor> {
  const about = publicSummary(summary, execution);
  log({ step: 'finish', ...about });
  await announce(about, passes(summary));
  if (passes(summary)) emitMetrics(dimensions, { SucceededRuns: 1 });
  if (!passes(summary)) {
    return {
      next: 'fail',
      waitSeconds: 0,
      status: summary.status,
      cause: `${summary.cause}${about.summary ? ` See ${about.summary}` : ''}`,
    };
  }
  const shown = answer && { content: answer.content, json: jsonOf(answer), toolCalls: answer.toolCalls };
  const fits = Buffer.byteLength(JSON.stringify(shown ?? '')) <= MAX_ANSWER_IN_OUTPUT;
  return { next: 'succeed', waitSeconds: 0, output: { ...about, answer: fits ? shown : undefined } };
}
