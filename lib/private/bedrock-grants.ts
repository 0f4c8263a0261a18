import { Aws, Fn, Token, Tokenization } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type { BedrockProps } from '../endpoint-options';
import { allow } from './grants';
import { isAnswer } from './slots';

const INVOKE = ['bedrock:InvokeModel'];
const PROFILE_PREFIX = /^([a-z]{2}|us-gov|apac|global)\./;
const LITERAL = /^[\w.:/-]+$/;

export function grantBedrock(grantee: iam.IGrantable, props: BedrockProps, model = '*'): void {
  const { role, guardrail, region = Aws.REGION } = props;
  if (role) {
    allow(grantee, ['sts:AssumeRole'], [role.roleArn]);
    return;
  }
  if (guardrail) {
    const { id } = guardrail;
    const guardrailArn = id.startsWith('arn:') ? id : arn(region, Aws.ACCOUNT_ID, `guardrail/${idIn(id)}`);
    allow(grantee, ['bedrock:ApplyGuardrail'], [guardrailArn]);
  }
  grantModel(grantee, INVOKE, region, model);
}

/** Allows `worker` to run batches of one model, for which Bedrock assumes `serviceRole`. */
export function grantBedrockBatches(worker: iam.IGrantable, serviceRole: iam.IRole, model = '*'): void {
  const create = 'bedrock:CreateModelInvocationJob';
  grantModel(worker, [create], Aws.REGION, model);
  allow(worker, [create, 'bedrock:GetModelInvocationJob', 'bedrock:StopModelInvocationJob'], [batchJobsArn()]);
  // Needed to find a batch when the reply to its creation was lost. This action takes no resource.
  allow(worker, ['bedrock:ListModelInvocationJobs'], ['*']);
  allow(worker, ['iam:PassRole'], [serviceRole.roleArn], {
    StringEquals: { 'iam:PassedToService': 'bedrock.amazonaws.com' },
  });
  grantModel(serviceRole, INVOKE, Aws.REGION, model);
}

/** Bedrock picks a job's id, so no narrower ARN is known ahead. */
export function batchJobsArn(): string {
  return arn(Aws.REGION, Aws.ACCOUNT_ID, 'model-invocation-job/*');
}

function grantModel(grantee: iam.IGrantable, actions: string[], region: string, model: string): void {
  // A job's template such as `{{ model }}` may name any model.
  if (LITERAL.test(model)) grantKnownModel(grantee, actions, region, model);
  else
    grantModelOrProfile(grantee, actions, region, Token.isUnresolved(model) && !readsAnswer(model) ? idIn(model) : '*');
}

function grantKnownModel(grantee: iam.IGrantable, actions: string[], region: string, model: string): void {
  const isProfile = PROFILE_PREFIX.test(model);
  const fromId = isProfile
    ? arn(region, Aws.ACCOUNT_ID, `inference-profile/${model}`)
    : arn(region, '', `foundation-model/${model}`);
  const resource = model.startsWith('arn:') ? model : fromId;
  allow(grantee, actions, [resource]);
  // The ARN of an application's profile does not say which model is behind it.
  if (resource.includes(':application-inference-profile/')) grantModelBehindProfile(grantee, actions, resource, '*');
  if (resource.includes(':inference-profile/'))
    grantModelBehindProfile(grantee, actions, resource, idIn(model).replace(PROFILE_PREFIX, ''));
}

/** Whether `id` is a model's or a profile's is not known yet, so it is allowed as either. */
function grantModelOrProfile(grantee: iam.IGrantable, actions: string[], region: string, id: string): void {
  allow(grantee, actions, [arn(region, '', `foundation-model/${id}`), arn(region, Aws.ACCOUNT_ID, `*/${id}`)]);
  grantModelBehindProfile(grantee, actions, arn(region, Aws.ACCOUNT_ID, `*inference-profile/${id}`), '*');
}

/** A profile routes to its model in other Regions, and a global one to an ARN with no Region. */
function grantModelBehindProfile(grantee: iam.IGrantable, actions: string[], profile: string, model: string): void {
  const conditions = { StringLike: { 'bedrock:InferenceProfileArn': profile } };
  // Only invoking is documented to carry the profile's ARN.
  allow(grantee, actions, [arn('*', '', `foundation-model/${model}`)], actions === INVOKE ? conditions : undefined);
}

/** The id from an id or an ARN. CloudFormation cannot select a last part, but in `x/x` the id is always the second. */
function idIn(idOrArn: string): string {
  return Fn.select(1, Fn.split('/', `${idOrArn}/${idOrArn}`));
}

/** A policy that referred to a completion's answer would make a cycle, as the completion depends on the policy. */
function readsAnswer(text: string): boolean {
  return Tokenization.reverseString(text).tokens.some(isAnswer);
}

function arn(region: string, account: string, resource: string): string {
  return `arn:${Aws.PARTITION}:bedrock:${region}:${account}:${resource}`;
}
