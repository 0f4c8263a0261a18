import { Lazy, Stack } from 'aws-cdk-lib';
import type * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type { ActionSpec } from '../../../core/contracts/action';
import { encodeVariables } from '../../../core/contracts/user-parameters';
import { mapValues } from '../../../core/json';
import type { CompletionActionProps } from '../../completion-action';
import { allow } from '../grants';
import { grantReadAsset, jsonAsset } from '../json-asset';
import { at } from '../mistakes';
import { bundledFunction } from '../resources';
import { Door, grantRun, knownName } from './door';
import { artifactFile, checkInputs, LATE_VALUE, lengthErrors, namespaceErrors } from './inputs';
import type { Reads } from './reads';

/** The function that CodePipeline invokes for one action. It lives in the pipeline's stack, wherever the job is. */
export class ActionFunction extends Construct {
  public readonly handler: lambda.Function;
  public readonly userParameters: string;

  public constructor(scope: Construct, pipeline: codepipeline.Pipeline, props: CompletionActionProps, reads: Reads) {
    super(scope, 'Completion');
    at(scope, () => checkInputs(props));
    const { job, variables = {}, files = {}, dataset, permissionsBoundary } = props;
    const stack = Stack.of(this);
    const name = knownName('completion-action', this);
    const roleName = Stack.of(job) === stack ? undefined : name;
    this.handler = bundledFunction(
      this,
      // Room for an artifact at its limit, while it is being joined and while another is still held.
      { bundle: 'pipeline', description: 'Runs a CompletionJob for a pipeline', memorySize: 2048, roleName },
      props,
    );
    if (permissionsBoundary) iam.PermissionsBoundary.of(this).apply(permissionsBoundary);

    const way = roleName ? at(scope, () => Door.open(job, stack, roleName)) : grantRun(job, this.handler);
    if ('role' in way) allow(this.handler, ['sts:AssumeRole'], [way.role]);

    const waivers = { prefix: `/cdk-chat-completions/waivers/${name}/`, region: stack.region };
    allow(
      this.handler,
      ['ssm:GetParameter'],
      [stack.formatArn({ service: 'ssm', resource: `parameter${waivers.prefix}*` })],
    );

    const { texts, userParameters } = encodeVariables(variables, LATE_VALUE);
    const asset = jsonAsset(this, 'Texts', texts);
    grantReadAsset(this.handler, asset);
    this.userParameters = userParameters;
    this.node.addValidation({
      validate: () => [...namespaceErrors(pipeline, userParameters), ...lengthErrors(this, userParameters)],
    });

    const produce = (): ActionSpec => ({
      job: way,
      texts: { bucket: asset.s3BucketName, key: asset.s3ObjectKey },
      files: mapValues(files, artifactFile),
      dataset: dataset && artifactFile(dataset),
      reads: reads.spec,
      waivers,
      advisory: job._spec.run.gate?.advisory,
    });
    this.handler.addEnvironment('ACTION', stack.toJsonString(Lazy.any({ produce })));
  }
}
