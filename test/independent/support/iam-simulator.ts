import { nodeTool } from './tools';

/** The simulator wants a Region in a model's ARN, and does not know that a batch may run on a profile. */
export function canJudge({ action, resource }) {
  const isBatchOnProfile = action === 'bedrock:CreateModelInvocationJob' && resource.includes('inference-profile/');
  return !isBatchOnProfile && !resource.startsWith('arn:aws:bedrock:::');
}

/** A key or a role from outside the test's stacks is taken to leave its use to IAM, as the default key policy does. */
function policyFromOutside({ action, resource, account }) {
  if (!action.startsWith('kms:') && action !== 'sts:AssumeRole') return undefined;
  const statement = { Effect: 'Allow', Principal: { AWS: `arn:aws:iam::${account}:root` }, Action: action };
  return {
    Version: '2012-10-17',
    Statement: [action.startsWith('kms:') ? { ...statement, Resource: resource } : statement],
  };
}

/** Whether @cloud-copilot/iam-simulate allows a call that the fake cloud recorded, or else why it cannot say. */
export async function simulate(call): Promise<boolean | string> {
  const { role, account, action, resource, owner, context, statements, policy = policyFromOutside(call) } = call;
  const principal = `arn:aws:iam::${account}:role/${role}`;
  const contextVariables = {
    'aws:PrincipalAccount': account,
    'aws:PrincipalArn': principal,
    'aws:SecureTransport': 'true',
    ...context,
  };
  const { errors, overallResult } = await nodeTool('@cloud-copilot/iam-simulate').runSimulation(
    {
      request: { principal, action, resource: { resource, accountId: owner }, contextVariables },
      identityPolicies: statements.length
        ? [{ name: role, policy: { Version: '2012-10-17', Statement: statements } }]
        : [],
      resourcePolicy: policy,
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    },
    {},
  );
  return errors ? JSON.stringify(errors) : overallResult === 'Allowed';
}
