import type { CodePipelineEvent, Context } from 'aws-lambda';
import type { ActionSpec } from '../../core/contracts/action';
import { messageOf, summaryOf, UserError } from '../../core/errors';
import { log } from '../log';
import type { PipelineJob } from './artifacts';
import { follow } from './follow';
import { type ActionResult, type Continuation, report } from './report';
import { start } from './start';

/** How many looks in a row may go wrong before we give up on a run, which may have taken hours. */
const MAX_FAILURES = 5;

/**
 * The first event starts the run. Each reply with a continuation token brings another event, which looks at it.
 * The event holds credentials and the prompt's variables, so it is never logged.
 */
export async function handler({ 'CodePipeline.job': job }: CodePipelineEvent, context: Context): Promise<void> {
  const remainingMs = context.getRemainingTimeInMillis();
  const result = await startOrFollow(
    JSON.parse(process.env.ACTION as string),
    job,
    AbortSignal.timeout(Math.floor(remainingMs - Math.min(30_000, remainingMs / 3))),
  );
  await report(job.id, result);
}

async function startOrFollow(action: ActionSpec, job: PipelineJob, deadline: AbortSignal): Promise<ActionResult> {
  let token: Continuation | undefined;
  try {
    token = job.data.continuationToken ? JSON.parse(job.data.continuationToken) : undefined;
    const work = token ? follow(action, job, token.execution) : start(action, job, deadline);
    return await Promise.race([work, outOfTime(deadline)]);
  } catch (error) {
    const isUserError = error instanceof UserError;
    log({ job: job.id, error: isUserError ? summaryOf(error) : (error as Error).name });
    if (token && !isUserError && token.failures < MAX_FAILURES)
      return { kind: 'running', execution: token.execution, failures: token.failures + 1 };
    const message = isUserError ? messageOf(error) : `The action failed (${String(error)}); retry it`;
    return { kind: 'failed', execution: token?.execution, message };
  }
}

function outOfTime(deadline: AbortSignal): Promise<never> {
  const error = new UserError(
    'The action ran out of time; in a VPC, check its routes to S3, Step Functions, STS and SSM',
  );
  return new Promise((_, reject) => deadline.addEventListener('abort', () => reject(error)));
}
