import { setTimeout as sleep } from 'node:timers/promises';
import { DescribeExecutionCommand, StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { StartInput } from '../../core/contracts/start-input';
import { checkVariableNames } from '../../core/contracts/variables';
import { UserError } from '../../core/errors';
import { passes } from '../../core/storage/records/summary';
import type { RowFlags } from '../batch-options';
import { type AwsFlags, findJob, type RemoteJob } from '../deployed/find';
import { isFinished, jobSummaryText, stateOf } from '../deployed/run-state';
import { Progress } from '../runs/progress';
import { complain, inert, printJson } from '../terminal';
import { withVariableFiles } from '../variables';

const POLL_MS = 2000;

interface StartFlags extends AwsFlags, Pick<RowFlags, 'var' | 'varFile'> {
  readonly key?: string;
  readonly tick?: string;
  readonly resume?: string;
  readonly fresh?: boolean;
  readonly follow?: boolean;
}

export async function start(stack: string, name: string | undefined, flags: StartFlags): Promise<boolean> {
  const { var: variables, key, tick: scheduledTime, resume, fresh } = withVariableFiles(flags);
  const input: StartInput = { variables, key, scheduledTime, resume, fresh };
  const job = await findJob(stack, name, flags);
  // A mistake that the run would find should not set off the job's alarm.
  if (resume) await job.files.run(resume).readRequest();
  else checkVariableNames((await job.files.readDeployed()).spec, Object.keys(variables ?? {}));

  const started = await job.sfn.send(
    new StartExecutionCommand({
      stateMachineArn: job.stateMachine,
      input: JSON.stringify({ job: job.member, ...input }),
    }),
  );
  const execution = started.executionArn as string;
  if (flags.follow) return follow(job, execution, flags);
  if (flags.json) printJson({ execution });
  else console.log(`Started ${execution}\nSee how it goes with: cdk-chat-completions status ${job.label}`);
  return true;
}

async function follow(job: RemoteJob, execution: string, { resume, json }: StartFlags): Promise<boolean> {
  const progress = new Progress();
  progress.say(`Started ${execution}\nCtrl-C stops following it; the run goes on.`);
  for (; ; await sleep(POLL_MS)) {
    const { status, cause } = await job.sfn.send(new DescribeExecutionCommand({ executionArn: execution }));
    const run = await job.files.runOfExecution(execution, resume);
    const state = run && (await stateOf(job, run));
    if (status === 'RUNNING') {
      if (state && !isFinished(state) && state.standing) progress.show(state.standing);
      continue;
    }
    progress.clear();
    if (!state || !isFinished(state)) throw new UserError(cause ?? `The execution ended as ${status}`);
    if (json) printJson({ execution, ...state });
    else console.log(inert(jobSummaryText(state)));
    if (!passes(state))
      complain(
        `${state.detail ?? state.cause}${state.skipped + state.failed > 0 && !state.toFinish?.command ? ` To go on, add --resume ${state.run}` : ''}`,
      );
    return passes(state);
  }
}
