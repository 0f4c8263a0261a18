import { type ActionSpec, fieldVariable, OUTPUTS } from '../../../core/contracts/action';
import { checkAttribute } from '../../../core/contracts/answer-fields';
import { UserError } from '../../../core/errors';
import type { ICompletionJob } from '../../completion-job-base';
import { definitionOf } from '../job/definition';
import { withConstructPath } from '../validation';
import { isConfinedField } from './confined-fields';

/** Records which parts of a job's answer later actions use. Each method returns the output variable's name. */
export class AnswerReferences {
  private readsContent = false;
  private readonly fields = new Set<string>();

  public constructor(private readonly job: ICompletionJob) {}

  public get spec(): ActionSpec['reads'] {
    return { content: this.readsContent, fields: [...this.fields] };
  }

  /** The variables that are read, and whose text no schema confines to what is safe to paste. */
  public get freeText(): string[] {
    const request = definitionOf(this.job)?.request;
    const fields = [...this.fields].filter((path) => !request || !isConfinedField(request, path));
    return [...(this.readsContent ? [OUTPUTS.content] : []), ...fields.map(fieldVariable)];
  }

  public content(): string {
    this.checkSingleAnswer();
    this.readsContent = true;
    return OUTPUTS.content;
  }

  public field(path: string): string {
    this.checkSingleAnswer();
    const request = definitionOf(this.job)?.request;
    if (request) withConstructPath(this.job, () => checkAttribute({ of: 'field', path }, request));
    this.fields.add(path);
    return fieldVariable(path);
  }

  private checkSingleAnswer(): void {
    withConstructPath(this.job, () => {
      if (definitionOf(this.job)?.spec.dataset)
        throw new UserError("a job with a dataset has no single answer; read its results from the action's output");
    });
  }
}
