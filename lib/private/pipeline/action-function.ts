import { Lazy, Stack } from 'aws-cdk-lib';
import type * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type { ActionSpec } from '../../../core/contracts/action';
import { encodeVariables } from '../../../core/contracts/user-parameters';
import { mapValues } from '../../../core/json';
import type { CompletionActionProps } from '../../completion-action-props';
import { allow } from '../grants';
import { definitionOf } from '../job/definition';
import { grantReadAsset, jsonAsset } from '../json-asset';
import { bundledFunction } from '../resources';
import { withConstructPath } from '../validation';
import type { AnswerReferences } from './answer-references';
import { CrossStackAccess, crossStackName, grantRun } from './cross-stack-access';
import { artifactFile, checkInputs, lengthErrors, namespaceErrors, splitAtLateValues } from './inputs';

/** The function that CodePipeline invokes for one action. It lives in the pipeline's stack, wherever the job is. */
export class ActionFunction extends Construct {
  public readonly handler: lambda.Function;
  public readonly userParameters: string;

  public constructor(
    scope: Construct,
    pipeline: codepipeline.Pipeline,
    props: CompletionActionProps,
    references: AnswerReferences,
  ) {
    super(scope, 'Completion');
    withConstructPath(scope, () => checkInputs(props));
    const { job, variables = {}, files = {}, dataset, permissionsBoundary } = props;
    const stack = Stack.of(this);
    const name = crossStackName('completion-action', this);
    const roleName = Stack.of(job) === stack ? undefined : name;
    this.handler = bundledFunction(
      this,
      // Enough for three copies of the largest artifact: one already read, and the chunks and buffer of the next.
      { bundle: 'pipeline', description: 'Runs a CompletionJob for a pipeline', memorySize: 2048, roleName },
      // The action's `role` is the one that CodePipeline invokes the function with.
      { ...props, role: undefined },
    );
    if (permissionsBoundary) iam.PermissionsBoundary.of(this).apply(permissionsBoundary);

    const access = withConstructPath(scope, () =>
      roleName ? CrossStackAccess.grant(job, stack, roleName) : grantRun(job, this.handler),
    );
    if ('role' in access) allow(this.handler, ['sts:AssumeRole'], [access.role]);

    const waivers = { prefix: `/cdk-chat-completions/waivers/${name}/`, region: stack.region };
    allow(
      this.handler,
      ['ssm:GetParameter'],
      [stack.formatArn({ service: 'ssm', resource: `parameter${waivers.prefix}*` })],
    );

    const { texts, userParameters } = encodeVariables(variables, splitAtLateValues);
    const asset = jsonAsset(this, 'Texts', texts);
    grantReadAsset(this.handler, asset);
    this.userParameters = userParameters;
    this.node.addValidation({
      validate: () => [...namespaceErrors(pipeline, userParameters), ...lengthErrors(this, userParameters)],
    });

    const produce = (): ActionSpec => ({
      job: access,
      texts: { bucket: asset.s3BucketName, key: asset.s3ObjectKey },
      files: mapValues(files, artifactFile),
      dataset: dataset && artifactFile(dataset),
      reads: references.spec,
      waivers,
      advisory: definitionOf(job)?.spec.run.gate?.advisory,
    });
    this.handler.addEnvironment('ACTION', stack.toJsonString(Lazy.any({ produce })));
  }
}
