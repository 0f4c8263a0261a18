import { AssumeRoleCommand, STSClient, STSServiceException } from '@aws-sdk/client-sts';
import { messageOf } from '../../errors';
import type { EndpointSpec } from '../endpoints/spec';
import { type FailureCode, NoAnswerError } from '../replies/failures';

export interface AwsKeys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

export async function assumeRole(
  { arn, externalId }: NonNullable<EndpointSpec['role']>,
  region: string,
  credentials: AwsKeys,
): Promise<AwsKeys> {
  const client = new STSClient({ region, credentials });
  const input = { RoleArn: arn, ExternalId: externalId || undefined, RoleSessionName: 'cdk-chat-completions' };
  try {
    const { Credentials: session } = await client.send(new AssumeRoleCommand(input));
    return {
      accessKeyId: session?.AccessKeyId ?? '',
      secretAccessKey: session?.SecretAccessKey ?? '',
      sessionToken: session?.SessionToken,
      expiration: session?.Expiration,
    };
  } catch (error) {
    const summary = `The role ${arn} cannot be assumed; check that it trusts the caller, and its external id`;
    throw new NoAnswerError({ code: kindOf(error), summary, detail: messageOf(error) });
  } finally {
    client.destroy();
  }
}

function kindOf(error: unknown): FailureCode {
  if (!(error instanceof STSServiceException) || (error.$metadata.httpStatusCode ?? 500) >= 500) return 'server_error';
  if (error.name.startsWith('Throttling')) return 'throttled';
  return error.name.startsWith('AccessDenied') ? 'not_granted' : 'unauthorized';
}
