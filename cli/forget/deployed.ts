import { randomUUID } from 'node:crypto';
import { isRunning, startOnce } from '../../core/aws/executions';
import type { SourceFile } from '../../core/datasets/rows';
import type { Target } from '../../core/engine/forget/target';
import { startNextUpload } from '../../core/engine/job/uploads';
import { type AwsFlags, findJob, findJobs, type RemoteJob } from '../deployed/find';
import { filesAt } from '../deployed/results';
import type { Scope } from './scope';

/** Every job of a stack. Takes `STACK JOB`, `STACK/JOB` or `STACK` alone. */
export async function deployedScope(place: string, name: string | undefined, flags: AwsFlags): Promise<Scope> {
  const [stack = '', ...path] = place.startsWith('arn:') ? [place] : place.split('/');
  const jobs = new Map((await findJobs(stack, flags)).map((job) => [targetOf(job), job]));
  const own = (name ?? path[0]) === undefined && jobs.size > 0 ? undefined : await findJob(place, name, flags);
  const all = [...jobs.keys()];
  return {
    all,
    named: own && all.filter(({ root }) => root === own.root),
    leaseOptions: (target) => ({ isRunning: (execution) => isRunning((jobs.get(target) as RemoteJob).sfn, execution) }),
    // Uploads that came meanwhile wait for whoever had the lock to start them.
    onReleased(target) {
      const { sfn, member } = jobs.get(target) as RemoteJob;
      const startExecution = (stateMachine: string, input: object): Promise<string> =>
        startOnce(sfn, stateMachine, `upload-${randomUUID()}`, { ...input, job: member });
      return startNextUpload({ store: target.store, startExecution });
    },
    unreachable: [
      'older versions of the objects, if the bucket is versioned, and its replicas and backups',
      'jobs in other stacks that read these results: forget the same ids there',
      "copies of the results, and an execution's history where it holds variables or a single answer",
    ],
  };
}

function targetOf(job: RemoteJob): Target {
  const { store } = job.files;
  const open = async (key: string): Promise<SourceFile> => (await filesAt(job, store.address(key)))[0] as SourceFile;
  return { label: job.label, root: job.root, store, open };
}
