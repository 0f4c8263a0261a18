import { Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { inFull } from '../../../core/json';

const MAX_INLINE_CHARACTERS = 10_240;
const MAX_MANAGED_POLICIES = 10;
/** Stand in for deploy-time values. */
const [PSEUDO_PARAMETER, ARN] = ['x'.repeat(10), 'x'.repeat(80)];
const FIX = 'let the jobs share buckets and secrets, or divide them among more groups with a role each';

/** Where a group's grants have outgrown what IAM lets one role have. */
export function policyErrors(role: iam.IRole, executionsPolicy: iam.Policy): string[] {
  const children = role.node.findAll();
  const managed = children.filter((child) => child instanceof iam.ManagedPolicy).length;
  if (managed > MAX_MANAGED_POLICIES)
    return [`its role needs ${managed} managed policies, and IAM allows ${MAX_MANAGED_POLICIES}; ${FIX}`];
  const inline = [executionsPolicy, ...children.filter((child) => child instanceof iam.Policy)];
  const size = inline.reduce((total, policy) => total + sizeOf(policy), 0);
  if (size <= MAX_INLINE_CHARACTERS) return [];
  return [
    `its role's inline policies take about ${inFull(size)} characters, and IAM allows ${inFull(MAX_INLINE_CHARACTERS)}. ` +
      `The CDK divides only the policies of a role that it creates, so leave role out, or ${FIX}`,
  ];
}

function sizeOf(policy: iam.Policy): number {
  const asText = (value: any): unknown => {
    const [key = ''] = typeof value === 'object' && value ? Object.keys(value) : [];
    if (key === 'Fn::Join') return value[key][1].map(asText).join(value[key][0]);
    if (key === 'Ref' && value.Ref.startsWith('AWS::')) return PSEUDO_PARAMETER;
    return key === 'Ref' || key.startsWith('Fn::') ? ARN : value;
  };
  return JSON.stringify(Stack.of(policy).resolve(policy.document) ?? '', (_, value) => asText(value)).length;
}
