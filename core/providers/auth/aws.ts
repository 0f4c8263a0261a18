import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { sign } from 'aws4';
import { messageOf, UserError } from '../../errors';
import { regionOf } from '../endpoints/endpoint';
import type { EndpointSpec } from '../endpoints/spec';
import { AWS_TIMEOUTS } from '../http/aws-timeouts';
import type { AuthPorts, Credentials } from './ports';
import type { AwsKeys } from './sts';

/** Signs for Bedrock, whose runtime and control plane share one signing name. */
export async function awsCredentials(endpoint: EndpointSpec, ports: AuthPorts): Promise<Credentials> {
  const region = regionOf(endpoint);
  const own = await ownKeys(region);
  const keys = endpoint.role?.arn ? await (await import('./sts')).assumeRole(endpoint.role, region, own) : own;
  // A refused signature is quoted back with its session token.
  if (keys.sessionToken) ports.conceal(keys.sessionToken);
  return {
    expiresAt: keys.expiration?.getTime(),
    authorize({ method, origin, path, headers, body }) {
      const host = origin.slice(origin.indexOf('//') + 2);
      const signed = sign({ service: 'bedrock', region, method, host, path, headers, body }, keys);
      return { method, origin, path, body, headers: signed.headers as Record<string, string> };
    },
  };
}

async function ownKeys(region: string): Promise<AwsKeys> {
  try {
    return await defaultProvider({ clientConfig: { region, requestHandler: AWS_TIMEOUTS } })();
  } catch (error) {
    throw new UserError(`Bedrock needs AWS credentials (${messageOf(error)}); sign in, or set AWS_PROFILE`);
  }
}
