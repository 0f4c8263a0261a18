import * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import * as actions from 'aws-cdk-lib/aws-codepipeline-actions';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { OUTPUTS } from '../core/contracts/action';
import type { CompletionJob } from './completion-job';
import { ActionFunction } from './private/pipeline/action-function';
import { Reads } from './private/pipeline/reads';

/** What a `CompletionAction` and a `CompletionStep` have in common. The settings are for their function, not the job's. */
export interface PipelineRunOptions {
  /** The job to run. It may be in another stack, Stage, account or Region. */
  readonly job: CompletionJob;

  /**
   * The run's variables. Text of any length arrives unchanged; pipeline variables and deploy-time values in it
   * share CodePipeline's 1,000 characters.
   * @default - the job's own `variables`
   */
  readonly variables?: Record<string, string>;

  /**
   * Encrypts the function's logs.
   * @default - a key that AWS manages
   */
  readonly encryptionKey?: kms.IKey;

  /**
   * How long the function's logs are kept.
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: logs.RetentionDays;

  /**
   * The permissions boundary of the function's role.
   * @default - the stack's
   */
  readonly permissionsBoundary?: iam.IManagedPolicy;

  /**
   * The function's VPC. It needs routes to CodePipeline, S3, SSM and Step Functions, and for a job in another stack to STS.
   * @default - no VPC
   */
  readonly vpc?: ec2.IVpc;

  /**
   * The subnets to use in `vpc`.
   * @default - the VPC's private subnets
   */
  readonly vpcSubnets?: ec2.SubnetSelection;

  /**
   * The security groups to use in `vpc`.
   * @default - a new group that allows all outbound traffic
   */
  readonly securityGroups?: ec2.ISecurityGroup[];
}

/** Properties of a `CompletionAction`. */
export interface CompletionActionProps extends codepipeline.CommonAwsActionProps, PipelineRunOptions {
  /**
   * Variables that hold the text of a file, as in `{ diff: build.atPath('changes.diff') }`. At most 10 MB together.
   * @default - none
   */
  readonly files?: Record<string, codepipeline.ArtifactPath>;

  /**
   * The run's rows: a file, or a folder if the path ends in a slash.
   * @default - the job's own dataset
   */
  readonly dataset?: codepipeline.ArtifactPath;

  /**
   * Gets `summary.json`, the folder `results/` and, from a job with no dataset, `answer.txt`.
   * @default - results stay in the job's bucket
   */
  readonly output?: codepipeline.Artifact;
}

/** Runs a job in a CodePipeline stage, for up to a day. The stage fails unless the run passes. */
export class CompletionAction extends actions.Action {
  /** @internal */
  public _reads: Reads;

  public constructor(private readonly props: CompletionActionProps) {
    const { actionName, runOrder, variablesNamespace, role, files = {}, dataset, output } = props;
    const paths = [...Object.values(files), ...(dataset ? [dataset] : [])];
    super({
      actionName,
      runOrder,
      variablesNamespace,
      role,
      category: codepipeline.ActionCategory.INVOKE,
      provider: 'Lambda',
      artifactBounds: { minInputs: 0, maxInputs: 5, minOutputs: 0, maxOutputs: 1 },
      inputs: [...new Set(paths.map(({ artifact }) => artifact))],
      outputs: output && [output],
    });
    this._reads = new Reads(props.job);
  }

  /** The answer's text, as a variable for later actions. */
  public get content(): string {
    return this.variableExpression(this._reads.content());
  }

  /** `succeeded` or `waived`; from an advisory gate also `rejected`, `failed` or `over_budget`. */
  public get status(): string {
    return this.variableExpression(OUTPUTS.status);
  }

  /** The s3:// address of the run's results. */
  public get resultsAddress(): string {
    return this.variableExpression(OUTPUTS.results);
  }

  /** The run's page in the console. */
  public get link(): string {
    return this.variableExpression(OUTPUTS.link);
  }

  /** A field of the answer's JSON or of its tool call's arguments, such as `risks[0].level`. */
  public field(path: string): string {
    return this.variableExpression(this._reads.field(path));
  }

  protected override bound(
    scope: Construct,
    stage: codepipeline.IStage,
    options: codepipeline.ActionBindOptions,
  ): codepipeline.ActionConfig {
    const { handler, userParameters } = new ActionFunction(
      scope,
      stage.pipeline as codepipeline.Pipeline,
      this.props,
      this._reads,
    );
    const { actionName, inputs, outputs } = this.actionProperties;
    // The CDK's own action knows what CodePipeline needs in order to invoke a function and lend it artifacts.
    const invoke = { actionName, inputs, outputs, lambda: handler, userParametersString: userParameters };
    return new actions.LambdaInvokeAction(invoke).bind(scope, stage, options);
  }
}
