import { hash } from 'node:crypto';
import { Aws, Stack, Token, TokenComparison } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as ssm from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import type { CrossStackAccess as AccessSpec, JobAddress } from '../../../core/contracts/action';
import { UserError } from '../../../core/errors';
import { ANSWER_FILE, JOB_KEYS, PIPELINE_INBOX } from '../../../core/storage/layout';
import type { ICompletionJob } from '../../completion-job-base';
import { allow, grantObjects } from '../grants';
import { memberName } from '../job/events';
import { acknowledge } from '../nag';
import { markAsOurs } from '../ownership';

const ID = 'Pipelines';

/**
 * Lets actions in other stacks run a job. No reference can cross a Stage, so both sides use names known at synth.
 * Neither stack then depends on the other, and a pipeline can deploy the job that it runs.
 */
export class CrossStackAccess extends Construct {
  /** Lets the role of this name in `caller`'s account run the job. */
  public static grant(job: ICompletionJob, caller: Stack, roleName: string): AccessSpec {
    for (const part of ['account', 'region'] as const) {
      if (Token.isUnresolved(caller[part]) && !Token.isUnresolved(Stack.of(job)[part]))
        throw new UserError(`the job's stack states its ${part} and the pipeline's does not; give both an env`);
    }
    const access = (job.node.tryFindChild(ID) as CrossStackAccess | undefined) ?? new CrossStackAccess(job);
    access.trust(caller.account, roleName);
    return access.spec;
  }

  private readonly spec: AccessSpec;
  private readonly role: iam.Role;
  /** Role ARNs by account. */
  private readonly callers = new Map<string, string[]>();

  private constructor(job: ICompletionJob) {
    super(job, ID);
    markAsOurs(this);
    const stack = Stack.of(job);
    const roleName = crossStackName('completion-job', job);
    this.role = new iam.Role(this, 'Role', {
      roleName,
      description: 'Lets pipelines run a CompletionJob and read its results',
      // `trust` replaces this at once.
      assumedBy: new iam.AccountRootPrincipal(),
    });
    acknowledge(this.role, 'IAM5');
    const parameterName = `/cdk-chat-completions/${roleName}`;
    const parameter = new ssm.StringParameter(this, 'Address', {
      parameterName,
      simpleName: false,
      stringValue: stack.toJsonString(grantRun(job, this.role)),
    });
    allow(this.role, ['ssm:GetParameter'], [parameter.parameterArn]);
    this.spec = { role: roleArn(stack.account, roleName), region: stack.region, parameter: parameterName };
  }

  /** Uses a condition, since IAM refuses a principal that does not exist yet and stops trusting a replaced one. */
  private trust(account: string, roleName: string): void {
    this.callers.set(account, [...(this.callers.get(account) ?? []), roleArn(account, roleName)]);
    const statements = [...this.callers].map(
      ([each, roles]) =>
        new iam.PolicyStatement({
          actions: ['sts:AssumeRole'],
          principals: [new iam.AccountPrincipal(each)],
          conditions: { ArnEquals: { 'aws:PrincipalArn': roles } },
        }),
    );
    (this.role.node.defaultChild as iam.CfnRole).assumeRolePolicyDocument = new iam.PolicyDocument({ statements });
  }
}

/** Allows starting a job and reading its results, but not reading its API key, dataset or stored prompts. */
export function grantRun(job: ICompletionJob, grantee: iam.IGrantable): JobAddress {
  const { bucket, prefix, stateMachine } = job;
  const { account } = stateMachine.env;
  if (Token.compareStrings(account, Stack.of(job).account) === TokenComparison.DIFFERENT)
    throw new UserError(`${job.node.path} is in the account ${account}; import it in a stack of that account`);
  job.grantStart(grantee);
  grantObjects(grantee, bucket, prefix + PIPELINE_INBOX, ['s3:AbortMultipartUpload', 's3:PutObject']);
  grantObjects(grantee, bucket, prefix + JOB_KEYS.results, ['s3:GetObject']);
  allow(grantee, ['s3:ListBucket'], [bucket.bucketArn], {
    StringLike: { 's3:prefix': [`${prefix}${JOB_KEYS.reports}*`, `${prefix}${JOB_KEYS.results}*`] },
  });
  const reports = ['summary.json', ANSWER_FILE].map((name) => `${prefix}${JOB_KEYS.reports}*/${name}`);
  allow(
    grantee,
    ['s3:GetObject'],
    reports.map((key) => bucket.arnForObjects(key)),
  );
  return { stateMachine: stateMachine.stateMachineArn, bucket: bucket.bucketName, root: prefix, job: memberName(job) };
}

/** A name that is unique in an account, and that another stack can compute without a reference. */
export function crossStackName(kind: string, construct: Construct): string {
  const { stackName, region } = construct.node.scopes.filter(Stack.isStack).findLast(({ nested }) => !nested) as Stack;
  const identity = [Token.isUnresolved(stackName) ? '' : stackName, construct.node.path];
  return `${kind}-${hash('sha256', identity.join('\n')).slice(0, 16)}-${region}`;
}

function roleArn(account: string, name: string): string {
  return `arn:${Aws.PARTITION}:iam::${account}:role/${name}`;
}
