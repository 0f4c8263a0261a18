// CodePipeline pastes a variable's value into UserParameters unescaped, so no quoted format survives there.
// We send only those values, each between separators; the text around them travels in an asset.
import { hash } from 'node:crypto';
import { UserError } from '../errors';
import { mapValues } from '../json';

export const MAX_USER_PARAMETERS = 1000;
const EXECUTION_ID = '#{codepipeline.PipelineExecutionId}';

export interface VariableTexts {
  readonly version: 1;
  /** For each variable, its pieces: text, or the place of a value in UserParameters. */
  readonly variables: Record<string, (string | number)[]>;
  readonly values: number;
}

/** `split` gives a text's fixed pieces, and between each two the value that CloudFormation or CodePipeline fills in. */
export function encodeVariables(
  variables: Record<string, string>,
  split: (text: string) => string[],
): { texts: VariableTexts; userParameters: string } {
  const values = [EXECUTION_ID];
  const placeOf = (value: string): number => {
    if (!values.includes(value)) values.push(value);
    return values.indexOf(value);
  };
  const pieces = mapValues(variables, (text) =>
    split(text).map((piece, index) => (index % 2 === 0 ? piece : placeOf(piece))),
  );
  const texts: VariableTexts = { version: 1, variables: pieces, values: values.length };
  return { texts, userParameters: ['', ...values, ''].join(separatorOf(texts)) };
}

export function decodeVariables(
  texts: VariableTexts,
  userParameters: string,
): { pipelineExecution: string; variables: Record<string, string> } {
  const values = userParameters.split(separatorOf(texts)).slice(1, -1);
  // A value that holds the separator adds to the count, so it cannot pass itself off as another variable.
  if (values.length !== texts.values) {
    throw new UserError(
      `The action's variables did not arrive whole. If they come to over ${MAX_USER_PARAMETERS} characters, pass the ` +
        'longest as a file; if the pipeline changed under this execution, release the change again',
    );
  }
  const variables = mapValues(texts.variables, (pieces) =>
    pieces.map((piece) => (typeof piece === 'number' ? values[piece] : piece)).join(''),
  );
  return { pipelineExecution: values[0] as string, variables };
}

/** It differs with the texts, so that values are never put into texts that they were not sent for. */
function separatorOf(texts: VariableTexts): string {
  return `[${hash('sha256', JSON.stringify(texts)).slice(0, 8)}]`;
}
