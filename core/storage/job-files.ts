import { hash } from 'node:crypto';
import type { JobSpec } from '../contracts/job';
import { timeOfRun } from '../contracts/run-id';
import type { StartInput } from '../contracts/start-input';
import { UserError } from '../errors';
import type { Summary } from '../results/summary';
import type { ResultFormat } from '../results/writers';
import { Account } from './account';
import { JOB_KEYS } from './layout';
import { Lock } from './lock';
import { padded, RunFiles } from './run-files';
import { readRecord, type Store } from './store';

const EXTENSIONS: Readonly<Record<ResultFormat, string>> = { openai: 'jsonl', flat: 'jsonl', csv: 'csv' };

/** The job as the last deploy left it. */
export interface DeployedJob {
  readonly version: 1;
  readonly spec: JobSpec;
  readonly stateMachine: string;
  readonly stack: string;
  /** When the schedule last changed, in epoch milliseconds. */
  readonly scheduledSince: number;
}

/** Who has the job's lock. */
export interface Holder {
  readonly execution: string;
  readonly run: string;
}

/** What a run was asked to do, with its own copy of the job. */
export interface RunRequest {
  readonly version: 1;
  readonly job: JobSpec;
  readonly input: StartInput;
  readonly scheduledTime: string;
  /** The execution at work on it, and how many have been: each resume is a new attempt. */
  readonly execution: string;
  readonly attempt: number;
}

/** Points to the newest complete run. Users read this, so it is part of the public format. */
export interface Latest {
  readonly version: 1;
  readonly run: string;
  readonly scheduledTime: string;
  /** s3:// addresses. */
  readonly results: string;
  readonly summary: string;
}

export interface JobSummary extends Summary {
  readonly attempt: number;
  readonly scheduledTime: string;
  /** s3:// addresses of the results' folder and of the report, where the run got that far. */
  readonly results?: string;
  readonly report?: string;
}

/** What `ANSWER_FILE` holds. */
export interface SoleAnswer {
  readonly version: 1;
  readonly content: string;
  readonly json?: unknown;
}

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
    if (!deployed)
      throw new UserError(
        `${this.store.address(JOB_KEYS.deployed)} is gone; change the job's revision and deploy again`,
      );
    return deployed;
  }

  public findLatest(): Promise<Latest | undefined> {
    return readRecord<Latest>(this.store, JOB_KEYS.latest, 1);
  }

  public run(id: string): JobRun {
    return new JobRun(this.store, id);
  }

  /** Newest first. */
  public async runs(): Promise<JobRun[]> {
    return (await RunFiles.all(this.store)).map(({ id }) => this.run(id));
  }

  /** The run that an execution started or resumed, once it has the lock and until a later one resumes it. */
  public async runOfExecution(execution: string, resumed: string | undefined): Promise<JobRun | undefined> {
    const run = resumed ? this.run(resumed) : (await this.runs()).find(({ id }) => id.endsWith(runSuffixOf(execution)));
    return (await run?.findRequest())?.execution === execution ? run : undefined;
  }

  /** By the calendar in UTC. */
  public monthAccount(time = Date.now()): Account {
    return new Account(this.store, `months/${new Date(time).toISOString().slice(0, 7)}.json`);
  }
}

/** A run's files, with those that only a deployed job has. */
export class JobRun extends RunFiles {
  public readonly account = new Account(this.store, this.key('account.json'));

  public findRequest(): Promise<RunRequest | undefined> {
    return readRecord<RunRequest>(this.store, this.key('request.json'), 1);
  }

  public async readRequest(): Promise<RunRequest> {
    const request = await this.findRequest();
    if (!request) throw new UserError(`The job has no run ${this.id}; status lists its runs`);
    return request;
  }

  public findSummary(): Promise<JobSummary | undefined> {
    return readRecord<JobSummary>(this.store, this.reportKey('summary.json'), 1);
  }

  /** The summary, the report and the failed rows, apart from the results so that Athena does not read them. */
  public reportKey(name = ''): string {
    return `${JOB_KEYS.reports}${this.id}/${name}`;
  }

  public resultsPrefix({ scheduledTime }: Pick<RunRequest, 'scheduledTime'>): string {
    return `${JOB_KEYS.results}day=${scheduledTime.slice(0, 10)}/run=${this.id}/`;
  }

  public requestStop(attempt: number): Promise<void> {
    return this.store.write(this.key(`stop-${attempt}`), '');
  }

  public async isStopRequested(attempt: number): Promise<boolean> {
    return (await this.store.read(this.key(`stop-${attempt}`))) !== undefined;
  }
}

/** The time that a run's results are of. A tick in the future counts from when it ran, so that it cannot pin the pointer. */
export function timeOfResults({ run, scheduledTime }: Pick<Latest, 'run' | 'scheduledTime'>): number {
  return Math.min(Date.parse(scheduledTime), timeOfRun(run));
}

export function runSuffixOf(execution: string): string {
  return hash('sha256', execution).slice(0, 8);
}

export function partName(firstChunk: number, format: ResultFormat): string {
  return `part-${padded(firstChunk)}.${EXTENSIONS[format]}`;
}
