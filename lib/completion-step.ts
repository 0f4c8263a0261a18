import { type CfnOutput, Stage } from 'aws-cdk-lib';
import type * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import * as pipelines from 'aws-cdk-lib/pipelines';
import { StepOutput } from 'aws-cdk-lib/pipelines/lib/helpers-internal';
import { OUTPUTS } from '../core/contracts/action';
import { mapValues } from '../core/json';
import { CompletionAction, type PipelineRunOptions } from './completion-action';
import { mistake } from './private/mistakes';
import { checkPlace } from './private/pipeline/place';
import { Reads } from './private/pipeline/reads';

/** A file or folder that a source or an earlier step produced. */
export interface FileSetPath {
  /** The source or step that produced it. */
  readonly fileSet: pipelines.IFileSetProducer;
  /** From the file set's root. A folder's ends in a slash. */
  readonly path: string;
}

/** Properties of a `CompletionStep`. */
export interface CompletionStepProps extends PipelineRunOptions {
  /**
   * Variables that hold the outputs of stacks that the pipeline deploys.
   * @default - none
   */
  readonly variablesFromCfnOutputs?: Record<string, CfnOutput>;

  /**
   * Variables that hold the text of a file. At most 10 MB together.
   * @default - none
   */
  readonly files?: Record<string, FileSetPath>;

  /**
   * The run's rows.
   * @default - the job's own dataset
   */
  readonly dataset?: FileSetPath;

  /**
   * Makes the results the step's `primaryOutput`, which copies them to the pipeline's artifact bucket.
   * @default false
   */
  readonly outputResults?: boolean;
}

/** Runs a job as a `pre` or `post` step of CDK Pipelines. The pipeline stops unless the run passes. */
export class CompletionStep extends pipelines.Step implements pipelines.ICodePipelineActionFactory {
  private readonly reads: Reads;
  private readonly stackOutputs: Record<string, pipelines.StackOutputReference>;

  public constructor(
    id: string,
    private readonly props: CompletionStepProps,
  ) {
    super(id);
    const { job, variables = {}, variablesFromCfnOutputs = {}, files = {}, dataset } = props;
    const twice = Object.keys(variables).find((name) => Object.hasOwn(variablesFromCfnOutputs, name));
    if (twice)
      throw mistake(job, `the step ${id} has ${twice} in both variables and variablesFromCfnOutputs; keep one`);
    this.reads = new Reads(job);
    this.stackOutputs = mapValues(variablesFromCfnOutputs, (output) =>
      pipelines.StackOutputReference.fromCfnOutput(output),
    );
    for (const path of [...Object.values(files), ...(dataset ? [dataset] : [])]) {
      this.addDependencyFileSet(this.fileSetOf(path));
    }
    this.discoverReferencedOutputs(variables);
    if (props.outputResults) this.configurePrimaryOutput(new pipelines.FileSet('Results', this));
  }

  public override get consumedStackOutputs(): pipelines.StackOutputReference[] {
    return Object.values(this.stackOutputs);
  }

  /** The answer's text. A step that uses it, such as in an approval's comment, waits for this one. */
  public get content(): string {
    return this.output(this.reads.content());
  }

  /** `succeeded` or `waived`; from an advisory gate also `rejected`, `failed` or `over_budget`. */
  public get status(): string {
    return this.output(OUTPUTS.status);
  }

  /** The s3:// address of the run's results. */
  public get resultsAddress(): string {
    return this.output(OUTPUTS.results);
  }

  /** The run's page in the console. */
  public get link(): string {
    return this.output(OUTPUTS.link);
  }

  /** A field of the answer's JSON or of its tool call's arguments, such as `risks[0].level`. */
  public field(path: string): string {
    return this.output(this.reads.field(path));
  }

  public produceAction(
    stage: codepipeline.IStage,
    options: pipelines.ProduceActionOptions,
  ): pipelines.CodePipelineActionFactoryResult {
    const { actionName, runOrder, variablesNamespace, artifacts, stackOutputsMap, scope } = options;
    const { job, variables, files = {}, dataset } = this.props;
    checkPlace(this, job, options.pipeline);
    const inArtifact = (each: FileSetPath): codepipeline.ArtifactPath =>
      artifacts.toCodePipeline(this.fileSetOf(each)).atPath(each.path);
    const action = new CompletionAction({
      ...this.props,
      actionName,
      runOrder,
      variablesNamespace,
      variables: { ...variables, ...mapValues(this.stackOutputs, (output) => stackOutputsMap.toCodePipeline(output)) },
      files: mapValues(files, inArtifact),
      dataset: dataset && inArtifact(dataset),
      output: this.primaryOutput && artifacts.toCodePipeline(this.primaryOutput),
    });
    action._reads = this.reads;
    stage.addAction(action);

    // `addStage` synthesized the job's Stage before it had a role for this step.
    const home = Stage.of(job) as Stage;
    if (!scope.node.scopes.includes(home)) home.synth({ force: true, validateOnSynthesis: true });
    return { runOrdersConsumed: 1 };
  }

  private fileSetOf({ fileSet, path }: FileSetPath): pipelines.FileSet {
    if (fileSet.primaryOutput) return fileSet.primaryOutput;
    throw mistake(
      this.props.job,
      `the step ${this.id} reads ${path} from ${fileSet}, which has no files; give it an output`,
    );
  }

  private output(variable: string): string {
    const output = new StepOutput(this, 'codepipeline', variable);
    // An approval looks for outputs in its comment, but not in its URL.
    StepOutput.recordProducer(output);
    return output.toString();
  }
}
