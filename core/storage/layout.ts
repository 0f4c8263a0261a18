import { JOBS_PREFIX, ledgerFolder } from './ledger-key';

/** What stands directly under a job's root, besides its runs. Grants and users' queries depend on these. */
export const JOB_KEYS = {
  deployed: 'job.json',
  latest: 'latest.json',
  lock: 'lock/',
  results: 'results/',
  reports: 'reports/',
  bedrockBatches: 'bedrock-batches/',
} as const;

/** Beside the summary of a pipeline's run with no dataset. An execution that fails has no output to hold the answer. */
export const ANSWER_FILE = 'answer.json';

/** Where a starter may put what is too large or too private for an execution's input. */
export const INBOX_PREFIX = 'inbox/';
/** The pipelines' part of it. Each folder's name starts with its time, by which the job clears it. */
export const PIPELINE_INBOX = `${INBOX_PREFIX}pipelines/`;

/** The suffixes of a job's stack outputs, by which the command line finds it. */
export const JOB_OUTPUTS = { stateMachine: 'StateMachine', results: 'Results', latest: 'Latest' } as const;

export const EVENT_SOURCE = 'cdk-chat-completions';
export const EVENT_TYPES = { succeeded: 'Completion Job Succeeded', failed: 'Completion Job Failed' } as const;

export function jobRoot(name: string): string {
  return `${JOBS_PREFIX}${ledgerFolder(name)}/`;
}
