import { DescribeExecutionCommand, SFNClient } from '@aws-sdk/client-sfn';
import type { Holder } from '../../core/storage/job-files';
import { job } from './job';

const sfn = new SFNClient();

/** The turn at the job's lock, unless another execution that is still running has it. */
export async function takeLock(holder: Holder): Promise<number | undefined> {
  const claim = await job.lock.tryAcquire(
    holder,
    (current) => current.execution === holder.execution || hasEnded(current),
  );
  return 'turn' in claim ? claim.turn : undefined;
}

/** The id of the run that an execution is at work on, if any. */
export async function activeRun(): Promise<string | undefined> {
  const lock = await job.lock.current();
  return lock && !lock.released && !(await hasEnded(lock.holder)) ? lock.holder.run : undefined;
}

export function stateMachineOf(execution: string): string {
  return execution.replace(/:execution:([^:]+):.*/, ':stateMachine:$1');
}

async function hasEnded({ execution }: Holder): Promise<boolean> {
  // A state machine that was replaced took its executions with it.
  if (stateMachineOf(execution) !== (await job.readDeployed()).stateMachine) return true;
  try {
    return (await sfn.send(new DescribeExecutionCommand({ executionArn: execution }))).status !== 'RUNNING';
  } catch (error) {
    if ((error as Error).name === 'ExecutionDoesNotExist') return true;
    throw error;
  }
}
