import {
  CloudFormationClient,
  paginateListStackResources,
  type StackResourceSummary,
} from '@aws-sdk/client-cloudformation';
import { CLIENT_CONFIG } from './client-config';

/** During an update, these include the resources that its cleanup will remove. */
export async function listStackResources(StackName: string): Promise<StackResourceSummary[]> {
  const resources: StackResourceSummary[] = [];
  for await (const page of paginateListStackResources(
    { client: new CloudFormationClient(CLIENT_CONFIG) },
    { StackName },
  ))
    resources.push(...(page.StackResourceSummaries ?? []));
  return resources;
}
