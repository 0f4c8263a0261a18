import * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import * as actions from 'aws-cdk-lib/aws-codepipeline-actions';
import type { Construct } from 'constructs';
import { OUTPUTS } from '../core/contracts/action';
import type { CompletionActionProps } from './completion-action-props';
import { ActionFunction } from './private/pipeline/action-function';
import { AnswerReferences } from './private/pipeline/answer-references';
import { freeTextErrors } from './private/pipeline/build-variables';
import type { IRunOutputs } from './run-outputs';

/** Runs a job in a CodePipeline stage, for up to a day. The stage fails unless the run passes. */
export class CompletionAction extends actions.Action implements IRunOutputs {
  /** @internal */
  public _references: AnswerReferences;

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
    this._references = new AnswerReferences(props.job);
  }

  public get content(): string {
    return this.variableExpression(this._references.content());
  }

  public get status(): string {
    return this.variableExpression(OUTPUTS.status);
  }

  public get resultsAddress(): string {
    return this.variableExpression(OUTPUTS.results);
  }

  public get link(): string {
    return this.variableExpression(OUTPUTS.link);
  }

  public field(path: string): string {
    return this.variableExpression(this._references.field(path));
  }

  protected override bound(
    scope: Construct,
    stage: codepipeline.IStage,
    options: codepipeline.ActionBindOptions,
  ): codepipeline.ActionConfig {
    const pipeline = stage.pipeline as codepipeline.Pipeline;
    const { handler, userParameters } = new ActionFunction(scope, pipeline, this.props, this._references);
    scope.node.addValidation({ validate: () => freeTextErrors(pipeline, this, this._references.freeText) });
    const { actionName, inputs, outputs } = this.actionProperties;
    // The CDK's own action knows what CodePipeline needs in order to invoke a function with artifacts.
    const invoke = { actionName, inputs, outputs, lambda: handler, userParametersString: userParameters };
    return new actions.LambdaInvokeAction(invoke).bind(scope, stage, options);
  }
}
