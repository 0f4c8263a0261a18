import { Aws, Fn, Token, Tokenization } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type { BedrockProps } from '../endpoint-options';
import { allow, combine } from './grants';
import { isAnswer } from './slots';

const INVOKE = ['bedrock:InvokeModel'];
const PROFILE_PREFIX = /^([a-z]{2}|us-gov|apac|global)\./;
const LITERAL = /^[\w.:/-]+$/;

export function grantBedrock(grantee: iam.IGrantable, props: BedrockProps, model = '*'): iam.Grant {
  const { role, guardrail, region = Aws.REGION } = props;
  if (role) return allow(grantee, ['sts:AssumeRole'], [role.roleArn]);
  return combine(grantee, [
    guardrail && grantGuardrail(grantee, region, guardrail.id),
    grantModel(grantee, INVOKE, region, model),
  ]);
}

/** A cross-Region guardrail is also checked against its profile, in whichever Region takes the call. */
function grantGuardrail(grantee: iam.IGrantable, region: string, id: string): iam.Grant {
  const guardrail = id.startsWith('arn:') ? id : arn(region, Aws.ACCOUNT_ID, `guardrail/${idIn(id)}`);
  const profiles = arn('*', guardrail.split(':')[4] ?? Aws.ACCOUNT_ID, 'guardrail-profile/*');
  return allow(grantee, ['bedrock:ApplyGuardrail'], [guardrail, profiles]);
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

function grantModel(grantee: iam.IGrantable, actions: string[], region: string, model: string): iam.Grant {
  if (LITERAL.test(model)) return grantKnownModel(grantee, actions, region, model);
  // A job's template such as `{{ model }}` may name any model.
  const id = Token.isUnresolved(model) && !readsAnswer(model) ? idIn(model) : '*';
  return grantModelOrProfile(grantee, actions, region, id);
}

function grantKnownModel(grantee: iam.IGrantable, actions: string[], region: string, model: string): iam.Grant {
  const isProfile = PROFILE_PREFIX.test(model);
  const fromId = isProfile
    ? arn(region, Aws.ACCOUNT_ID, `inference-profile/${model}`)
    : arn(region, '', `foundation-model/${model}`);
  const resource = model.startsWith('arn:') ? model : fromId;
  const grant = allow(grantee, actions, [resource]);
  if (!resource.includes('inference-profile/')) return grant;
  // The ARN of an application's profile does not say which model is behind it.
  const behind = resource.includes(':application-') ? '*' : idIn(model).replace(PROFILE_PREFIX, '');
  return grant.combine(grantModelBehindProfile(grantee, actions, resource, behind));
}

/** Whether `id` is a model's or a profile's is not known yet, so it is allowed as either. */
function grantModelOrProfile(grantee: iam.IGrantable, actions: string[], region: string, id: string): iam.Grant {
  return combine(grantee, [
    allow(grantee, actions, [arn(region, '', `foundation-model/${id}`), arn(region, Aws.ACCOUNT_ID, `*/${id}`)]),
    grantModelBehindProfile(grantee, actions, arn(region, Aws.ACCOUNT_ID, `*inference-profile/${id}`), '*'),
  ]);
}

/** A profile routes to its model in other Regions, and a global one to an ARN with no Region. */
function grantModelBehindProfile(
  grantee: iam.IGrantable,
  actions: string[],
  profile: string,
  model: string,
): iam.Grant {
  const conditions = { StringLike: { 'bedrock:InferenceProfileArn': profile } };
  // Only invoking is documented to carry the profile's ARN.
  return allow(
    grantee,
    actions,
    [arn('*', '', `foundation-model/${model}`)],
    actions === INVOKE ? conditions : undefined,
  );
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
