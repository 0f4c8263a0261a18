import { type ActionSpec, fieldVariable, OUTPUTS } from '../contracts/action';
import { UserError } from '../errors';
import { mapValues } from '../json';
import { asText, fieldAt } from '../providers/replies/fields';
import type { JobSummary, SoleAnswer } from '../storage/records/job';

/** CodePipeline's limit for an action's variables, with their names. */
const MAX_BYTES = 122_880;
/** CodePipeline may refuse an empty value, and a later action fails on a variable that was left out. */
const EMPTY = '(empty)';

/** A run that lets the pipeline go on. */
export interface PassedRun {
  readonly summary: JobSummary;
  readonly answer?: SoleAnswer;
}

/** Every value is whole. If one that a later action reads cannot be had, the action fails. */
export function outputVariables(run: PassedRun, reads: ActionSpec['reads'], link: string): Record<string, string> {
  const { summary, answer } = run;
  const texts = {
    [OUTPUTS.status]: summary.override === 'waived' ? 'waived' : summary.status,
    [OUTPUTS.results]: summary.results,
    [OUTPUTS.link]: link,
    ...Object.fromEntries(reads.fields.map((path) => [fieldVariable(path), fieldText(run, path)])),
  };
  const variables = mapValues(texts, (text) => text || EMPTY);
  const withContent = { ...variables, [OUTPUTS.content]: answer?.content || EMPTY };
  if ((answer || reads.content) && fits(withContent)) return withContent;
  if (!reads.content && fits(variables)) return variables;
  throw new UserError(
    "The answer is too large for output variables; lower MaxTokens, or read it from the action's output artifact",
  );
}

function fieldText({ answer, summary }: PassedRun, path: string): string {
  const value = fieldAt(answer?.json, path);
  if (value !== undefined) return asText(value);
  // A verdict that is advisory or waived stops nothing, even where there was no answer.
  if (summary.excuse !== undefined) return '';
  throw new UserError(`The answer has no field ${path}, which a later action reads; make the schema require it`);
}

function fits(variables: Record<string, string>): boolean {
  return Buffer.byteLength(JSON.stringify(variables)) <= MAX_BYTES;
}
