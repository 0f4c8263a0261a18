import { CloudFormationClient, DescribeStacksCommand, type Stack } from '@aws-sdk/client-cloudformation';
import { CLIENT_CONFIG } from './client-config';

export async function describeStack(name: string, region?: string): Promise<Stack | undefined> {
  const client = new CloudFormationClient({ ...CLIENT_CONFIG, region });
  return (await client.send(new DescribeStacksCommand({ StackName: name }))).Stacks?.[0];
}
