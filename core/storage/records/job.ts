import type { JobSpec } from '../../contracts/job';
import type { StartInput } from '../../contracts/start-input';
import type { Summary } from './summary';

/** The job as the last deploy left it. */
export interface DeployedJob {
  readonly version: 1;
  readonly spec: JobSpec;
  readonly stateMachine: string;
  readonly stack: string;
  /** When the schedule last changed, in epoch milliseconds. */
  readonly scheduledSince: number;
  /** The job as another state machine had it before, which a rollback may leave in place. */
  readonly replaced?: DeployedJob;
}

/** Who has the job's lock. */
export interface Holder {
  readonly execution: string;
  readonly run: string;
}

/** What a run was asked to do, with its own copy of the job. */
export interface RunRequest {
  readonly version: 2;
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
  /** The jobs whose runs led to this one, in order. */
  readonly after?: string[];
  /** Set where a pipeline's rows stood in for the job's own dataset. */
  readonly isTest?: true;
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
