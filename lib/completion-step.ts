import { type CfnOutput, Stage } from 'aws-cdk-lib';
import type * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import * as pipelines from 'aws-cdk-lib/pipelines';

import { OUTPUTS } from '../core/contracts/action';
import { mapValues } from '../core/json';
import { CompletionAction } from './completion-action';
import type { PipelineRunOptions } from './completion-action-props';
import { AnswerReferences } from './private/pipeline/answer-references';
import { checkStepOrder } from './private/pipeline/step-order';
import { validationError } from './private/validation';
import type { IRunOutputs } from './run-outputs';

/** A file or folder that a source or an earlier step produced. */
export interface FileSetPath {
  /** The source or step that produced it. */
  readonly fileSet: pipelines.IFileSetProducer;
  /** The path from the file set's root. End it with a slash for a folder. */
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
export class CompletionStep extends pipelines.Step implements pipelines.ICodePipelineActionFactory, IRunOutputs {
  private readonly references: AnswerReferences;
  private readonly stackOutputs: Record<string, pipelines.StackOutputReference>;

  public constructor(
    id: string,
    private readonly props: CompletionStepProps,
  ) {
    super(id);
    const { job, variables = {}, variablesFromCfnOutputs = {}, files = {}, dataset } = props;
    const duplicate = Object.keys(variables).find((name) => Object.hasOwn(variablesFromCfnOutputs, name));
    if (duplicate)
      throw validationError(
        job,
        `the step ${id} has ${duplicate} in both variables and variablesFromCfnOutputs; keep one`,
      );
    this.references = new AnswerReferences(job);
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

  public get content(): string {
    return this.output(this.references.content());
  }

  public get status(): string {
    return this.output(OUTPUTS.status);
  }

  public get resultsAddress(): string {
    return this.output(OUTPUTS.results);
  }

  public get link(): string {
    return this.output(OUTPUTS.link);
  }

  public field(path: string): string {
    return this.output(this.references.field(path));
  }

  public produceAction(
    stage: codepipeline.IStage,
    options: pipelines.ProduceActionOptions,
  ): pipelines.CodePipelineActionFactoryResult {
    const { actionName, runOrder, variablesNamespace, artifacts, stackOutputsMap, scope } = options;
    const { job, variables, files = {}, dataset } = this.props;
    checkStepOrder(this, job, options.pipeline);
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
    action._references = this.references;
    stage.addAction(action);

    // `addStage` synthesized the job's Stage before it had a role for this step.
    const jobStage = Stage.of(job) as Stage;
    if (!scope.node.scopes.includes(jobStage)) jobStage.synth({ force: true, validateOnSynthesis: true });
    return { runOrdersConsumed: 1 };
  }

  private fileSetOf({ fileSet, path }: FileSetPath): pipelines.FileSet {
    if (fileSet.primaryOutput) return fileSet.primaryOutput;
    throw validationError(
      this.props.job,
      `the step ${this.id} reads ${path} from ${fileSet}, which has no files; give it an output`,
    );
  }

  private output(variable: string): string {
    // The CDK offers a step's output variables only on its own steps, and this method needs nothing but a step.
    const output = pipelines.CodePipelineSource.prototype.sourceAttribute.call(this, variable);
    // The variables get a namespace once a step is seen to use one, and an approval does not look in its URL.
    new pipelines.ManualApprovalStep(this.id, { comment: output });
    return output;
  }
}
