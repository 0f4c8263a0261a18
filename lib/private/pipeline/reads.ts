import { type ActionSpec, fieldVariable, OUTPUTS } from '../../../core/contracts/action';
import { UserError } from '../../../core/errors';
import type { CompletionJob } from '../../completion-job';
import { checkAttribute } from '../attributes';
import { at } from '../mistakes';

/** Notes what later actions read of a job's answer. Each method returns the output variable's name. */
export class Reads {
  private readsContent = false;
  private readonly fields = new Set<string>();

  public constructor(private readonly job: CompletionJob) {}

  public get spec(): ActionSpec['reads'] {
    return { content: this.readsContent, fields: [...this.fields] };
  }

  public content(): string {
    this.checkSoleAnswer();
    this.readsContent = true;
    return OUTPUTS.content;
  }

  public field(path: string): string {
    this.checkSoleAnswer();
    at(this.job, () => checkAttribute({ of: 'field', path }, this.job._request));
    this.fields.add(path);
    return fieldVariable(path);
  }

  private checkSoleAnswer(): void {
    at(this.job, () => {
      if (this.job._spec.dataset)
        throw new UserError("a job with a dataset has no single answer; read its results from the action's output");
    });
  }
}
