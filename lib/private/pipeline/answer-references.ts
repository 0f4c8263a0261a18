import { type ActionSpec, fieldVariable, OUTPUTS } from '../../../core/contracts/action';
import { checkAttribute } from '../../../core/contracts/answer-fields';
import { UserError } from '../../../core/errors';
import type { CompletionJob } from '../../completion-job';
import { withConstructPath } from '../validation';
import { isConfinedField } from './confined-fields';

/** Records which parts of a job's answer later actions use. Each method returns the output variable's name. */
export class AnswerReferences {
  private readsContent = false;
  private readonly fields = new Set<string>();

  public constructor(private readonly job: CompletionJob) {}

  public get spec(): ActionSpec['reads'] {
    return { content: this.readsContent, fields: [...this.fields] };
  }

  /** The variables that are read, and whose text no schema confines to what is safe to paste. */
  public get freeText(): string[] {
    const fields = [...this.fields].filter((path) => !isConfinedField(this.job._request, path));
    return [...(this.readsContent ? [OUTPUTS.content] : []), ...fields.map(fieldVariable)];
  }

  public content(): string {
    this.checkSingleAnswer();
    this.readsContent = true;
    return OUTPUTS.content;
  }

  public field(path: string): string {
    this.checkSingleAnswer();
    withConstructPath(this.job, () => checkAttribute({ of: 'field', path }, this.job._request));
    this.fields.add(path);
    return fieldVariable(path);
  }

  private checkSingleAnswer(): void {
    withConstructPath(this.job, () => {
      if (this.job._spec.dataset)
        throw new UserError("a job with a dataset has no single answer; read its results from the action's output");
    });
  }
}
