import type { JobSpec } from '../../../core/contracts/job';
import type { ChatRequest } from '../../../core/request/schema';

/** What `ICompletionJob.definition` holds. */
interface JobDefinition {
  readonly spec: JobSpec;
  readonly request: ChatRequest;
}

/** Undefined for an imported job. */
export function definitionOf(job: { readonly definition?: object }): JobDefinition | undefined {
  return job.definition as JobDefinition | undefined;
}
