import { stateMachineOf } from '../../contracts/steps';
import { JobFiles } from '../../storage/job-files';
import { hasLeaseEnded, type LeaseHolder } from '../../storage/lease';
import type { Holder } from '../../storage/records/job';
import type { JobPorts } from './ports';

/** Returns the generation of the job's lock that was won, unless another execution that is still running has it. */
export async function takeLock(holder: Holder, ports: JobPorts): Promise<number | undefined> {
  const claim = await new JobFiles(ports.store).lock.tryAcquire(
    holder,
    (current) => current.execution === holder.execution || hasEnded(current, ports),
  );
  return 'generation' in claim ? claim.generation : undefined;
}

/** The id of the run that an execution is at work on, if any. */
export async function activeRun(ports: JobPorts): Promise<string | undefined> {
  const lock = await new JobFiles(ports.store).lock.current();
  return lock && !lock.released && !(await hasEnded(lock.holder, ports)) ? lock.holder.run : undefined;
}

/** The command line holds the lock by a lease. */
async function hasEnded(holder: Holder | LeaseHolder, ports: JobPorts): Promise<boolean> {
  if ('until' in holder) return hasLeaseEnded(holder);
  const { execution } = holder;
  const { stateMachine } = await new JobFiles(ports.store).readDeployed();
  // A state machine that was replaced took its executions with it.
  return stateMachineOf(execution) !== stateMachine || !(await ports.isRunning(execution));
}
