/** What a pipeline's run of a job gives to later actions and steps, as pipeline variables. */
export interface IRunOutputs {
  /** The answer's text. In CDK Pipelines, a step that uses it waits for this one. */
  readonly content: string;
  /** `succeeded` or `waived`; from an advisory gate also `rejected`, `failed` or `over_budget`. */
  readonly status: string;
  /** The s3:// address of the run's results. */
  readonly resultsAddress: string;
  /** The run's page in the console. */
  readonly link: string;
  /** A field of the answer's JSON or of its tool call's arguments, such as `risks[0].level`. */
  field(path: string): string;
}
