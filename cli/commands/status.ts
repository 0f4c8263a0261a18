import { dollars } from '../../core/providers/prices/spend';
import { passes } from '../../core/storage/records/summary';
import { type AwsFlags, findJob } from '../deployed/find';
import { isFinished, jobSummaryText, type RunState, stateOf } from '../deployed/run-state';
import { describeProgress, describeWait } from '../runs/progress';
import { indent, inert, number, paint, printJson } from '../terminal';

const LISTED_RUNS = 10;

/** Shows one run in full, and the runs before it in a line each. It succeeds unless that one run has failed. */
export async function status(
  stack: string,
  name: string | undefined,
  flags: AwsFlags & { run?: string },
): Promise<boolean> {
  const job = await findJob(stack, name, flags);
  const runs = flags.run ? [job.files.run(flags.run)] : (await job.files.runs()).slice(0, LISTED_RUNS);
  const states = await Promise.all(runs.map((run) => stateOf(job, run)));
  const [newest, ...earlier] = states;
  if (flags.json) printJson({ runs: states });
  else if (!newest) console.log(`No runs yet. Start one with: cdk-chat-completions start ${job.label}`);
  else console.log([heading(newest), indent(inert(details(newest))), ...earlier.map(line)].join('\n'));
  return !newest || (isFinished(newest) ? passes(newest) : newest.status !== 'interrupted');
}

function heading({ run, status }: RunState): string {
  const colour = status === 'succeeded' ? 'green' : status === 'planning' || status === 'running' ? 'yellow' : 'red';
  return `${run}  ${paint(colour, status)}`;
}

function details(state: RunState): string {
  if (!isFinished(state)) {
    if (!state.standing) return 'Checking the dataset';
    return [describeProgress(state.standing), describeWait(state.standing)].filter(Boolean).join('\n');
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
