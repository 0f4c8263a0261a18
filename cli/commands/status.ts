import { describeUse, dollars, isLimited, NOTHING } from '../../core/providers/prices/spend';
import { JOB_KEYS } from '../../core/storage/layout';
import { passes } from '../../core/storage/records/summary';
import { type AwsFlags, findJob, findJobs, type RemoteJob, splitPlace } from '../deployed/find';
import { type JobOverview, type Overview, overviewOf } from '../deployed/overview';
import { isFinished, jobSummaryText, type RunState, stateOf } from '../deployed/run-state';
import { describeProgress, describeWait } from '../runs/progress';
import { indent, inert, number, paint, printJson } from '../terminal';

const LISTED_RUNS = 10;

interface StatusFlags extends AwsFlags {
  readonly run?: string;
}

/** Shows a job's runs, or every job of a stack. It succeeds unless a job's newest run has failed. */
export async function status(place: string, name: string | undefined, flags: StatusFlags): Promise<boolean> {
  const isWholeStack = !(name ?? splitPlace(place).path ?? flags.run);
  const jobs = isWholeStack ? await findJobs(place, flags) : [await findJob(place, name, flags)];
  const states = jobs.length === 1 ? await runsOf(jobs[0] as RemoteJob, flags) : undefined;
  const overview = isWholeStack ? await overviewOf(jobs) : undefined;
  const queuedUploads = states && (await jobs[0]?.files.store.list(JOB_KEYS.uploadQueue))?.length;
  if (flags.json) printJson({ runs: states, queuedUploads: queuedUploads || undefined, ...overview });
  else {
    const queue = queuedUploads && `Uploads that wait for their runs: ${number(queuedUploads)}`;
    const parts = [states && history(jobs[0] as RemoteJob, states), queue, overview && table(overview)];
    console.log(parts.filter(Boolean).join('\n\n'));
  }
  return overview?.jobs.every(({ error, lastRun }) => !error && isWell(lastRun)) ?? isWell(states?.[0]);
}

async function runsOf(job: RemoteJob, { run }: StatusFlags): Promise<RunState[]> {
  const runs = run ? [job.files.run(run)] : (await job.files.runs()).slice(0, LISTED_RUNS);
  return Promise.all(runs.map((each) => stateOf(job, each)));
}

function isWell(state: RunState | undefined): boolean {
  return !state || (isFinished(state) ? passes(state) : state.status !== 'interrupted');
}

/** One run in full, and the runs before it in a line each. */
function history({ label }: RemoteJob, [newest, ...earlier]: RunState[]): string {
  if (!newest) return `No runs yet. Start one with: cdk-chat-completions start ${label}`;
  return [heading(newest), indent(inert(details(newest))), ...earlier.map(line)].join('\n');
}

function table({ jobs, groups }: Overview): string {
  const rows = [
    ['Job', 'This month', 'Last run'],
    ...jobs.map((each) => [
      each.job,
      each.error ? '' : monthOf(each),
      each.error ? paint('red', inert(each.error)) : each.lastRun ? line(each.lastRun) : 'none yet',
    ]),
  ];
  const widths = [0, 1].map((column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return [
    ...rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ')),
    ...groups.map((each) => `\nGroup ${each.group}, this month: ${monthOf(each)}`),
  ].join('\n');
}

function monthOf({ spentThisMonth: spent = NOTHING, monthlyBudget = {} }: Partial<JobOverview>): string {
  if (isLimited(monthlyBudget)) return describeUse(monthlyBudget, spent);
  return spent.usd === 0 && spent.tokens > 0 ? `${number(spent.tokens)} tokens` : dollars(spent.usd);
}

function heading({ run, status }: RunState): string {
  const colour = status === 'succeeded' ? 'green' : status === 'planning' || status === 'running' ? 'yellow' : 'red';
  return `${run}  ${paint(colour, status)}`;
}

function details(state: RunState): string {
  if (!isFinished(state)) {
    if (!state.standing) return 'Checking the dataset';
    const wait = state.waitsForGroup
      ? "Waiting, as other jobs' runs have reserved the rest of the group's budget"
      : describeWait(state.standing);
    return [describeProgress(state.standing), wait].filter(Boolean).join('\n');
  }
  return [!state.excuse && (state.detail ?? state.cause), jobSummaryText(state)].filter(Boolean).join('\n');
}

function line(state: RunState): string {
  if (!isFinished(state)) return heading(state);
  const { rows, succeeded, failed, usd, inputTokens, outputTokens } = state;
  const spent = usd === undefined ? `${number(inputTokens + outputTokens)} tokens` : dollars(usd);
  const failures = failed > 0 ? `${number(failed)} failed, ` : '';
  return `${heading(state)}, ${number(succeeded)}/${number(rows)} rows, ${failures}${spent}`;
}
