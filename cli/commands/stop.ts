import { type AwsFlags, findJob } from '../deployed/find';
import { stateOf } from '../deployed/run-state';
import { printJson } from '../terminal';

export async function stop(stack: string, name: string | undefined, flags: AwsFlags): Promise<boolean> {
  const job = await findJob(stack, name, flags);
  const lock = await job.files.lock.current();
  // The command line also takes the lock, and then it names no run.
  const run = lock && !lock.released ? lock.holder.run : undefined;
  const state = run ? await stateOf(job, job.files.run(run)) : undefined;
  const active = state?.status === 'planning' || state?.status === 'running' ? state : undefined;
  if (active) await job.files.run(active.run).requestStop(active.attempt);

  if (flags.json) printJson({ stopping: active?.run ?? null });
  else if (!active) console.log('No run is under way.');
  else {
    console.log(`Stopping ${active.run}: it finishes the calls in flight and writes its results.`);
    console.log(`To go on later: cdk-chat-completions start ${job.label} --resume ${active.run}`);
  }
  return true;
}
