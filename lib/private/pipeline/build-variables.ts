import { Stack } from 'aws-cdk-lib';
import type * as codepipeline from 'aws-cdk-lib/aws-codepipeline';

interface ActionDeclaration {
  readonly name: string;
  readonly configuration?: { readonly EnvironmentVariables?: unknown };
  readonly commands?: unknown;
}

/**
 * CodePipeline pastes a variable unescaped into a build's commands, and into the JSON of its environment variables.
 * A model's quote would fail the build there, and its text could add variables or commands.
 */
export function freeTextErrors(
  pipeline: codepipeline.Pipeline,
  source: codepipeline.IAction,
  freeText: string[],
): string[] {
  const stack = Stack.of(pipeline);
  const namespace = stack.resolve(source.actionProperties.variablesNamespace);
  const stages: { actions: ActionDeclaration[] }[] = stack.resolve(
    (pipeline.node.defaultChild as codepipeline.CfnPipeline).stages,
  );
  return stages
    .flatMap(({ actions }) => actions)
    .flatMap(({ name, configuration, commands }) => {
      const pasted = JSON.stringify([configuration?.EnvironmentVariables, commands]);
      return freeText
        .filter((variable) => pasted.includes(`#{${namespace}.${variable}}`))
        .map(
          (variable) =>
            `${name} gets the model's free text ${variable} in its environment variables or commands, where a quote fails the build and the text could add to them. ` +
            `Give ${source.actionProperties.actionName} an output artifact (on a step, outputResults: true) and read answer.txt from it, ` +
            'or make the field an enum, a number or a boolean in the schema',
        );
    });
}
