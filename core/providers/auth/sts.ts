import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { messageOf } from '../../errors';
import type { EndpointSpec } from '../endpoints/spec';
import { AWS_TIMEOUTS } from '../http/aws-timeouts';
import { type FailureCode, NoAnswerError } from '../replies/failures';

export type AwsKeys = Awaited<ReturnType<ReturnType<typeof fromTemporaryCredentials>>>;

export function assumeRole(
  { arn, externalId }: NonNullable<EndpointSpec['role']>,
  region: string,
  masterCredentials: AwsKeys,
): Promise<AwsKeys> {
  const params = { RoleArn: arn, ExternalId: externalId || undefined, RoleSessionName: 'cdk-chat-completions' };
  const clientConfig = { region, requestHandler: AWS_TIMEOUTS };
  return fromTemporaryCredentials({ params, masterCredentials, clientConfig })().catch((error) => {
    const summary = `The role ${arn} cannot be assumed; check that it trusts the caller, and its external id`;
    throw new NoAnswerError({ code: failureCodeOf(error), summary, detail: messageOf(error) });
  });
}

function failureCodeOf({ name, $metadata }: Error & { $metadata?: { httpStatusCode?: number } }): FailureCode {
  if (($metadata?.httpStatusCode ?? 500) >= 500) return 'server_error';
  if (name.startsWith('Throttling')) return 'throttled';
  return name.startsWith('AccessDenied') ? 'not_granted' : 'unauthorized';
}
