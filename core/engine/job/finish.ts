import type { Cursor, Execution } from '../../contracts/steps';
import { summaryOf } from '../../errors';
import { type Answer, readAnswer } from '../../providers/replies/answer';
import { jsonOf } from '../../providers/replies/fields';
import { chunkResults } from '../../results/row-results';
import { failedSummary } from '../../results/summary';
import { JobFiles, type JobRun } from '../../storage/job-files';
import { ANSWER_FILE, RunKeys } from '../../storage/layout';
import type { RunRequest, SoleAnswer } from '../../storage/records/job';
import type { PreparedRun } from '../../storage/records/prepared';
import { passes, type Summary } from '../../storage/records/summary';
import { writeRecord } from '../../storage/store';
import { firstRequest, runIdOf } from './begin';
import { deliverAll } from './deliver';
import { advanceJobRun, howToResume } from './job-run';
import type { JobPorts } from './ports';
import { publish } from './publish';
import { releaseReservation } from './reservations';
import { clearInbox, trimOldRuns } from './retention';
import { causeOf } from './step-errors';
import { startNextUpload } from './uploads';

/** Leaves room in a state's 256 KB. */
const MAX_ANSWER_IN_OUTPUT = 100_000;
const MAX_ERRORS_IN_EVENT = 5;

/** Sums the run up, delivers its answer, announces it, and lets the next run in. */
export async function finishExecution(cursor: Cursor, execution: Execution, ports: JobPorts): Promise<Cursor> {
  const { run: id, turn, attempt } = cursor;
  if (id === undefined || turn === undefined)
    return end(await recordRefusal(cursor, execution, ports), execution, ports);
  const { store } = ports;
  const job = new JobFiles(store);
  const run = job.run(id);
  const [request, stored, prepared] = await Promise.all([run.readRequest(), run.findSummary(), run.findPrepared()]);
  const error = cursor.error && (await causeOf(cursor, ports, howToResume(request)));
  const answer =
    prepared?.stage === 'ready' && !request.job.dataset ? await soleAnswer(run, request, prepared) : undefined;
  // A retry of this step finds its summary, and a redrive must not touch what is another's by now.
  let summary: Summary | undefined = stored?.attempt === attempt ? stored : undefined;
  if (await job.lock.isTakenOver(turn))
    return end(
      summary ?? failedSummary(id, await causeOf(cursor, ports, howToResume(request))),
      execution,
      ports,
      answer,
    );

  if (answer && request.input.inbox) {
    const record: SoleAnswer = { version: 1, content: answer.content, json: jsonOf(answer) };
    await writeRecord(store, run.keys.report(ANSWER_FILE), record);
  }
  await releaseReservation(ports);
  if (!summary) {
    const collected = (await advanceJobRun(run, request, turn, { step: 'finish', error }, ports)).summary as Summary;
    const delivered = await deliverAll(run, request, prepared, collected, ports);
    if (!delivered) return { ...cursor, next: 'finish', waitSeconds: 0 };
    summary = await publish(run, request, prepared, delivered, ports);
  }
  // The next run removes what this one could not.
  await trimOldRuns(run, request.job).catch((thrown) =>
    ports.log({ step: 'finish', run: id, error: summaryOf(thrown) }),
  );
  if (request.input.inbox) await clearInbox(store);
  await job.lock.release(turn, { execution: execution.arn, run: id });
  await startNextUpload(ports);
  return end(summary, execution, ports, answer);
}

/** An execution that could not begin sets off the alarm too, so `status` must have a run to show for it. */
async function recordRefusal(cursor: Cursor, execution: Execution, ports: JobPorts): Promise<Summary> {
  const job = new JobFiles(ports.store);
  const run = job.run(runIdOf(execution));
  const summary = failedSummary(run.id, await causeOf(cursor, ports, 'try again'));
  const deployed = await job.findDeployed();
  if (!deployed) return summary;
  const request = firstRequest(deployed.spec, {}, execution);
  await run.writeRequest(request);
  return publish(run, request, undefined, summary, ports);
}

async function soleAnswer(run: JobRun, { attempt }: RunRequest, prepared: PreparedRun): Promise<Answer | undefined> {
  const { answer } = (await chunkResults(run, prepared, attempt, 0)).resultOf(0);
  return answer && readAnswer(JSON.parse(answer.reply));
}

async function end(summary: Summary, { arn }: Execution, ports: JobPorts, answer?: Answer): Promise<Cursor> {
  // Events, logs and the execution's output quote no prompt or answer.
  const { version, detail, rejections, missed, errors, ...unquoted } = summary;
  const event = {
    job: ports.name,
    execution: arn,
    ...unquoted,
    errors: errors.slice(0, MAX_ERRORS_IN_EVENT).map(({ code, cause, count }) => ({ code, cause, count })),
    summary: 'attempt' in summary ? ports.store.address(new RunKeys(summary.run).report('summary.json')) : undefined,
  };
  ports.log({ step: 'finish', ...event });
  await ports.announce(event, passes(summary));
  if (!passes(summary)) {
    const cause = `${summary.cause}${event.summary ? ` See ${event.summary}` : ''}`;
    if (ports.groupAccount) ports.emitMetrics({ FailedRuns: 1 });
    return { next: 'fail', waitSeconds: 0, status: summary.status, cause };
  }
  ports.emitMetrics({ SucceededRuns: 1 });
  const shown = answer && { content: answer.content, json: jsonOf(answer), toolCalls: answer.toolCalls };
  const fits = Buffer.byteLength(JSON.stringify(shown ?? '')) <= MAX_ANSWER_IN_OUTPUT;
  return { next: 'succeed', waitSeconds: 0, output: { ...event, answer: fits ? shown : undefined } };
}
