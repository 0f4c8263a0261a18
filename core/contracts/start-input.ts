import * as z from 'zod';
import { describeIssues, UserError } from '../errors';
import { RUN_ID } from './run-id';

/** Under a job's root: where a starter may put what is too large or too private for an execution's input. */
export const INBOX_PREFIX = 'inbox/';

const inboxKey = z.string().startsWith(INBOX_PREFIX);
const time = z.iso.datetime({ offset: true, error: 'write it like 2027-01-31T02:00:00Z' });

const startInput = z.strictObject({
  variables: z.record(z.string(), z.unknown()).optional(),
  /** Another object or prefix under the dataset's prefix, as a key or an s3:// address. */
  key: z.string().optional(),
  /** The version of that object, in a versioned bucket. */
  version: z.string().optional(),
  /** Replays that tick. */
  scheduledTime: time.optional(),
  resume: z.string().regex(RUN_ID, { error: 'give the id of a run, as status lists it' }).optional(),
  /** Whether to ask afresh. By default a job with a dataset reuses earlier answers, and one without does not. */
  fresh: z.boolean().optional(),
  /** Starts with the same id are one run. */
  idempotencyKey: z.string().optional(),
  /** Runs of one pipeline execution share the `scheduled_time` of the first, so that they ask the same. */
  pipelineExecutionId: z.string().optional(),
  /** Keys in the job's inbox: a JSON object of more variables, and a file to use as the dataset. */
  inbox: z.strictObject({ variables: inboxKey.optional(), dataset: inboxKey.optional() }).optional(),
  /** The jobs whose runs led to this one, in order. */
  after: z.array(z.string()).optional(),
  /** Set by the job's own triggers. */
  trigger: z.enum(['schedule', 'upload', 'deploy']).optional(),
  AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID: z.string().optional(),
});

/** The input of a job's state machine. */
export type StartInput = z.infer<typeof startInput>;

export function parseStartInput(input: unknown): StartInput {
  const { data, error } = startInput.safeParse(input);
  if (data) return data;
  throw new UserError(
    `The run's input is not valid (${describeIssues(error.issues)}). It takes variables, key, scheduledTime, resume and fresh`,
  );
}
