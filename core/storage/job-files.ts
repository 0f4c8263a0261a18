import { runSuffixOf, timeOfRun } from '../contracts/run-id';
import { UserError } from '../errors';
import { JOB_KEYS } from './layout';
import { Lock } from './lock';
import type { DeployedJob, Holder, Latest, RunRequest } from './records/job';
import { upgradeRunRequest } from './records/migrations';
import { RunFiles } from './run-files';
import { readRecord, type Store, writeRecord } from './store';

/** One job's part of a bucket. */
export class JobFiles {
  public readonly lock: Lock<Holder>;

  public constructor(public readonly store: Store) {
    this.lock = new Lock(store, JOB_KEYS.lock);
  }

  public findDeployed(): Promise<DeployedJob | undefined> {
    return readRecord<DeployedJob>(this.store, JOB_KEYS.deployed, 1);
  }

  public async readDeployed(): Promise<DeployedJob> {
    const deployed = await this.findDeployed();
    if (deployed) return deployed;
    throw new UserError(`${this.store.address(JOB_KEYS.deployed)} is gone; change the job's revision and deploy again`);
  }

  public findLatest(): Promise<Latest | undefined> {
    return readRecord<Latest>(this.store, JOB_KEYS.latest, 1);
  }

  public run(id: string): JobRun {
    return new JobRun(this.store, id);
  }

  /** Newest first. */
  public async runs(): Promise<JobRun[]> {
    return (await RunFiles.ids(this.store)).map((id) => this.run(id));
  }

  /** The run that an execution started or resumed, once it has the lock and until a later one resumes it. */
  public async runOfExecution(execution: string, resumed: string | undefined): Promise<JobRun | undefined> {
    const run = resumed ? this.run(resumed) : (await this.runs()).find(({ id }) => id.endsWith(runSuffixOf(execution)));
    return (await run?.findRequest())?.execution === execution ? run : undefined;
  }
}

/** A run's files, with those that only a deployed job has. */
export class JobRun extends RunFiles {
  public findRequest(): Promise<RunRequest | undefined> {
    return readRecord(this.store, this.keys.record('request'), 2, upgradeRunRequest);
  }

  public async readRequest(): Promise<RunRequest> {
    const request = await this.findRequest();
    if (!request) throw new UserError(`The job has no run ${this.id}; status lists its runs`);
    return request;
  }

  public async writeRequest(request: RunRequest): Promise<void> {
    await this.recordAge(timeOfRun(this.id));
    await writeRecord(this.store, this.keys.record('request'), request);
  }

  public requestStop(attempt: number): Promise<void> {
    return this.store.write(this.keys.marker(`stop-${attempt}`), '');
  }

  public async isStopRequested(attempt: number): Promise<boolean> {
    return (await this.store.read(this.keys.marker(`stop-${attempt}`))) !== undefined;
  }
}

/** The time that a run's results are of. A tick in the future counts from when it ran, so that it cannot pin the pointer. */
export function timeOfResults({ run, scheduledTime }: Pick<Latest, 'run' | 'scheduledTime'>): number {
  return Math.min(Date.parse(scheduledTime), timeOfRun(run));
}
