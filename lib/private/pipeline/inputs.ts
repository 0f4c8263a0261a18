import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import { Stack, Token } from 'aws-cdk-lib';
import type * as codepipeline from 'aws-cdk-lib/aws-codepipeline';
import type { Construct } from 'constructs';
import type { ArtifactFile } from '../../../core/contracts/action';
import { MAX_USER_PARAMETERS } from '../../../core/contracts/user-parameters';
import { checkVariableNames } from '../../../core/contracts/variables';
import { UserError } from '../../../core/errors';
import { isObject } from '../../../core/json';
import type { CompletionActionProps } from '../../completion-action-props';
import { definitionOf } from '../job/definition';
import { splitTokens } from '../tokens';

/** Stands for a token while a text is searched. It has only characters that a pipeline variable may have. */
const TOKEN = randomUUID();
const LATE_VALUE = new RegExp(String.raw`(#\{[\w@-]+\.[\w@.-]+\}|${TOKEN})`);

/** Splits a text around its deploy-time values and its pipeline variables, whose namespaces may be tokens. */
export function splitAtLateValues(text: string): string[] {
  const pieces = splitTokens(text);
  const tokens = pieces.filter((piece) => typeof piece !== 'string').map((token) => Token.asString(token));
  const marked = pieces.map((piece) => (typeof piece === 'string' ? piece : TOKEN)).join('');
  return marked.split(LATE_VALUE).map((piece) => piece.replaceAll(TOKEN, () => tokens.shift() as string));
}

export function checkInputs({ job, variables = {}, files = {}, dataset }: CompletionActionProps): void {
  const duplicate = Object.keys(files).find((name) => Object.hasOwn(variables, name));
  if (duplicate) throw new UserError(`${duplicate} is in both variables and files; keep one`);
  const spec = definitionOf(job)?.spec;
  if (spec) checkVariableNames(spec, [...Object.keys(variables), ...Object.keys(files)], 'in variables or files');
  if (dataset && spec && !spec.dataset)
    throw new UserError(`${job.node.path} takes no dataset; give it Dataset.fromPipeline()`);
  if (!dataset && spec?.dataset?.fromPipeline)
    throw new UserError(`${job.node.path} gets its dataset from the pipeline; set dataset to a path in an artifact`);
  for (const { fileName } of Object.values(files)) {
    if (pathIn(fileName).endsWith('/')) throw new UserError(`${fileName} is a folder; a variable takes one file`);
  }
  if (dataset) pathIn(dataset.fileName);
}

/** Call it at synth: an artifact gets its name when the action that makes it is added. */
export function artifactFile({ artifact, fileName }: codepipeline.ArtifactPath): ArtifactFile {
  return { artifact: artifact.artifactName as string, path: pathIn(fileName) };
}

/** Code such as Ruby's `#{user.name}` looks like a pipeline variable, and CodePipeline has no escape for it. */
export function namespaceErrors(pipeline: codepipeline.Pipeline, userParameters: string): string[] {
  const actionNamespaces = pipeline.stages.flatMap(({ actions }) =>
    actions.map((each) => each.actionProperties.variablesNamespace),
  );
  const namespaces = ['codepipeline', 'variables', ...Stack.of(pipeline).resolve(actionNamespaces)];
  return [...userParameters.matchAll(/#\{([\w@-]+)\.[\w@.-]+\}/g)]
    .filter(([, namespace]) => !namespaces.includes(namespace))
    .map(
      ([reference, namespace]) =>
        `${reference} in variables reads as a pipeline variable, but no action has the namespace ${namespace}; if it is fixed text, pass it in files or in the job's own variables`,
    );
}

/** Counts only the text known at synth. The CDK lets a longer value through, and the deploy then fails. */
export function lengthErrors(scope: Construct, userParameters: string): string[] {
  const resolved = Stack.of(scope).resolve(userParameters);
  const pieces = isObject(resolved) ? (resolved['Fn::Join'] as [string, unknown[]])[1] : [resolved];
  const { length } = pieces.filter((piece) => typeof piece === 'string').join('');
  if (length <= MAX_USER_PARAMETERS) return [];
  return [
    `The action's pipeline variables and deploy-time values take ${length} characters, and CodePipeline passes on ${MAX_USER_PARAMETERS}; pass some of them in a file`,
  ];
}

function pathIn(fileName: string): string {
  const path = posix.normalize(fileName);
  if (!/^(\/|\.\.?(\/|$))/.test(path) && !path.includes('#{')) return path;
  throw new UserError(`${fileName} is no fixed path inside an artifact; write it like tests/cases.csv or tests/`);
}
