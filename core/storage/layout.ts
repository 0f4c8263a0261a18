// Every key that is stored. These are a stored format: grants, users' queries and later releases depend on them.

import { hash } from 'node:crypto';
import type { ResultFormat } from '../contracts/run';
import { INBOX_PREFIX } from '../contracts/start-input';
import { baseUrlOf } from '../providers/endpoints/endpoint';
import type { EndpointSpec } from '../providers/endpoints/spec';

export const COMPLETIONS_PREFIX = 'completions/';
/** In the CDK's bootstrap bucket: the refusals of gates that failed a stack's first deploy. */
export const REJECTIONS_ROOT = 'chat-completions/';
export const STACKS_PREFIX = 'stacks/';
export const RUNS_PREFIX = 'runs/';
/** The pipelines' part of a job's inbox. Each folder's name starts with its time, by which the job clears it. */
export const PIPELINE_INBOX = `${INBOX_PREFIX}pipelines/`;
/** Beside the summary of a pipeline's run with no dataset. An execution that fails has no output to hold the answer. */
export const ANSWER_FILE = 'answer.json';

/** The folder of a construct's ledger: readable, safe in paths and policies, and never inside another's. */
export function ledgerFolder(name: string): string {
  return `${name.replace(/[^A-Za-z0-9]+/g, '-').slice(-60)}-${sha256(name).slice(0, 12)}`;
}

export const JOBS_PREFIX = 'jobs/';

export function jobRoot(name: string): string {
  return `${JOBS_PREFIX}${ledgerFolder(name)}/`;
}

export function groupRoot(name: string): string {
  return `groups/${ledgerFolder(name)}/`;
}

/** What stands under the root of a group. Its jobs have roots of their own. */
export const GROUP_KEYS = {
  deployed: 'group.json',
  /** The revisions of a month's account. */
  monthAccount: (time: number): string => `months/${new Date(time).toISOString().slice(0, 7)}/`,
} as const;

/** A provider keeps each stack's completions apart. The stack's id is left out, so that answers outlive the stack. */
export function stackRoot(account: string, region: string, stackName: string): string {
  return `${STACKS_PREFIX}${account}/${region}/${stackName}/`;
}

/** Where runs with no job go. Endpoints share no answers, so runs on different ones need not wait for each other. */
export function batchRoot(endpoint: EndpointSpec): string {
  const { host, pathname } = baseUrlOf(endpoint);
  return `batch/${ledgerFolder(host + pathname)}/`;
}

/** One deploy-time completion's keys. */
export class CompletionKeys {
  public readonly folder: string;

  public constructor(name: string) {
    this.folder = `${COMPLETIONS_PREFIX}${ledgerFolder(name)}/`;
  }

  public readonly answer = (key: string): string => `${this.folder}${key}.json`;
  public readonly lock = (key: string): string => `${this.folder}locks/${key}/`;
  public readonly failure = (event: string, key: string): string =>
    `${this.folder}events/${sha256(`${event} ${key}`)}.json`;
  public readonly lastUsed = (): string => `${this.folder}last-used/key.json`;
  public readonly standIn = (key: string): string => `${this.folder}stand-ins/${key}.json`;
  public readonly rejection = (subject: string): string => `${this.folder}rejected/${sha256(subject)}.json`;
  public readonly reply = (subject: string): string => `${this.folder}passed/${sha256(subject)}.json`;
}

/** What stands under the root of a job or a batch, besides its runs. */
export const JOB_KEYS = {
  deployed: 'job.json',
  latest: 'latest.json',
  lock: 'lock/',
  results: 'results/',
  reports: 'reports/',
  laneLeases: 'lane-leases/',
  laneLease: (lane: number | string): string => `lane-leases/${lane}/`,
  /** By the calendar in UTC. */
  monthAccount: (time: number): string => `months/${new Date(time).toISOString().slice(0, 7)}.json`,

  /** The keys of many small runs in a few objects. It can be made again from the runs. */
  catalog: 'catalog/',

  allSeries: 'series/',
  series: (firstRun: string, name: 'series.json' | 'account.json' | '' = ''): string => `series/${firstRun}/${name}`,

  /** Kept until every row has been asked. It holds nothing of a prompt or an answer. */
  savings: (name: string): string => `savings/${sha256(name)}.json`,

  batches: 'batches/',
  batchRecord: 'batches/record.json',
  batch: (batch: string, name: 'rows' | '' = ''): string => `batches/${batch}/${name}`,
  bedrockBatches: 'bedrock-batches/',

  lastTick: 'triggers/last-tick.json',
  lastDeploy: 'triggers/last-deploy.json',
  claim: (idempotencyKey: string): string => `triggers/claims/${sha256(idempotencyKey)}`,
  /** Listing these gives the uploads that wait for their runs, oldest first. */
  uploadQueue: 'triggers/uploads/',
  queuedUpload: (time: string, idempotencyKey: string): string =>
    `triggers/uploads/${time}_${sha256(idempotencyKey)}.json`,
  pipelineStartTime: (executionId: string): string => `triggers/occasions/${sha256(executionId)}`,

  /** Listing these markers gives the runs with the oldest content first. */
  ages: 'ages/',
  age: (time: number, run: string): string => `ages/${new Date(time).toISOString()}_${run}`,
  /** Names the newest run whose working files have been removed. */
  trimmed: 'trimmed.json',
} as const;

export function parseAgeKey(key: string): { time: number; run: string } {
  const [time = '', run = ''] = key.slice(JOB_KEYS.ages.length).split('_');
  return { time: Date.parse(time), run };
}

/** The attempt under which a run stores what it takes over from the failures of earlier runs. */
export const EARLIER_RUNS = 0;

/**
 * What a run keeps per chunk. `answers` were bought by this run, and `reused` were copied from earlier ones.
 * The rest are per attempt; `shared` is what duplicates got from the first of their kind.
 */
export type ChunkFolder =
  'rows' | 'keys' | 'ids' | 'answers' | 'reused' | `${'failures' | 'shared/answers' | 'shared/failures'}/${number}`;

/** One run's keys. Everything below `answers`, `reused` and `keys` is the ledger. */
export class RunKeys {
  public readonly root: string;

  public constructor(private readonly id: string) {
    this.root = `${RUNS_PREFIX}${id}/`;
  }

  public record(name: 'plan' | 'round' | 'request' | 'account' | 'dataset' | `collected-${number}`): string {
    return `${this.root}${name}.json`;
  }

  /** Small objects that say that something happened in an attempt. */
  public marker(name: `stop-${number}` | `error-${number}.txt`): string {
    return this.root + name;
  }

  /** How far a delivery has come, or with a chunk, which of its rows have arrived. */
  public delivery(target: string, chunk?: number): string {
    return `${this.root}deliveries/${sha256(target).slice(0, 12)}/${chunk === undefined ? 'progress.json' : padded(chunk)}`;
  }

  /** A row that was too large for its message. */
  public largeRow(id: string): string {
    return `${this.report()}rows/${sha256(id).slice(0, 32)}.json`;
  }

  public folder(name: ChunkFolder | 'failures' | 'shared' | 'lanes'): string {
    return `${this.root}${name}/`;
  }

  /** A chunk's object, or one of its parts. */
  public chunk(folder: ChunkFolder, chunk: number, part?: string): string {
    return `${this.folder(folder)}${padded(chunk)}${part === undefined ? '' : `/${part}`}`;
  }

  /** Which rows a paused search for earlier answers has found, after writing this many parts. */
  public foundRows(parts: number): string {
    return `${this.folder('reused')}found-${parts}`;
  }

  /** The hashes of the ids in this many chunks, where splitting paused there. */
  public rowIds(chunks: number): string {
    return `${this.folder('reused')}ids-${chunks}`;
  }

  /** A round's folder, or a lane's record in it. */
  public lane(round: number, lane?: number): string {
    return `${this.folder('lanes')}${padded(round)}/${lane === undefined ? '' : `${padded(lane)}.json`}`;
  }

  /** Apart from the results, so that Athena does not read them. */
  public report(name: 'summary.json' | 'report.html' | 'failed/' | typeof ANSWER_FILE | '' = ''): string {
    return `${JOB_KEYS.reports}${this.id}/${name}`;
  }

  public results({ scheduledTime }: { scheduledTime: string }): string {
    return `${JOB_KEYS.results}day=${scheduledTime.slice(0, 10)}/run=${this.id}/`;
  }
}

export function resultsPartName(firstChunk: number, format: ResultFormat): string {
  return `part-${padded(firstChunk)}.${format.replace(/^(openai|flat)/, 'jsonl')}`;
}

export function padded(number: number): string {
  return String(number).padStart(6, '0');
}

function sha256(text: string): string {
  return hash('sha256', text);
}
