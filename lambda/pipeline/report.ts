import {
  CodePipelineClient,
  PutJobFailureResultCommand,
  PutJobSuccessResultCommand,
} from '@aws-sdk/client-codepipeline';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { shorten } from '../../core/json';
import { log } from '../log';

/** These leave room for the link within CodePipeline's 5,000 and 2,048 characters. */
const MAX_MESSAGE = 4400;
const MAX_SUMMARY = 1400;
const CONSOLES: Readonly<Record<string, string>> = {
  'aws-cn': 'console.amazonaws.cn',
  'aws-us-gov': 'console.amazonaws-us-gov.com',
};

const codePipeline = new CodePipelineClient(CLIENT_CONFIG);

/** The continuation token. */
export interface Continuation {
  readonly version: 1;
  readonly execution: string;
  /** How many looks in a row went wrong. */
  readonly failures: number;
}

export type ActionResult =
  | { readonly kind: 'running'; readonly execution: string; readonly failures: number }
  | {
      readonly kind: 'passed';
      readonly execution: string;
      readonly message: string;
      readonly variables: Record<string, string>;
    }
  | { readonly kind: 'failed'; readonly execution?: string; readonly message: string };

/** The one place that answers CodePipeline. What it throws makes Lambda deliver the event again. */
export async function report(jobId: string, result: ActionResult): Promise<void> {
  const { kind, execution } = result;
  try {
    await send(jobId, result);
    log({ job: jobId, outcome: kind, execution });
  } catch (error) {
    const { name } = error as Error;
    // Another delivery of this event has answered, or the pipeline was stopped.
    if (name === 'InvalidJobStateException') return;
    if (kind !== 'passed' || !/^(Validation|OutputVariablesSizeExceeded)Exception$/.test(name)) throw error;
    const message = `The run passed, but CodePipeline refused its variables (${name}); read the answer from an output artifact`;
    await report(jobId, { kind: 'failed', execution, message });
  }
}

export function linkTo(execution: string): string {
  const [, partition = '', , region] = execution.split(':');
  const host = CONSOLES[partition] ?? 'console.aws.amazon.com';
  return `https://${host}/states/home?region=${region}#/v2/executions/details/${execution}`;
}

function send(jobId: string, result: ActionResult): Promise<unknown> {
  const { execution: externalExecutionId } = result;
  const linked = (text: string, length: number): string =>
    shorten(text, length) + (externalExecutionId ? `\n\nThe run: ${linkTo(externalExecutionId)}` : '');

  if (result.kind === 'failed') {
    const message = linked(result.message, MAX_MESSAGE);
    return codePipeline.send(
      new PutJobFailureResultCommand({ jobId, failureDetails: { type: 'JobFailed', message, externalExecutionId } }),
    );
  }
  const summary = linked(result.kind === 'passed' ? result.message : 'Running.', MAX_SUMMARY);
  const next =
    result.kind === 'passed' ? { outputVariables: result.variables } : { continuationToken: tokenOf(result) };
  return codePipeline.send(
    new PutJobSuccessResultCommand({ jobId, executionDetails: { externalExecutionId, summary }, ...next }),
  );
}

function tokenOf({ execution, failures }: Omit<Continuation, 'version'>): string {
  return JSON.stringify({ version: 1, execution, failures } satisfies Continuation);
}
