import { Stack, Stage } from 'aws-cdk-lib';
import type * as pipelines from 'aws-cdk-lib/pipelines';
import type { ICompletionJob } from '../../completion-job-base';
import { validationError } from '../validation';

/** Throws where the pipeline would never deploy the role by which the step reaches its job. */
export function checkStepOrder(step: pipelines.Step, job: ICompletionJob, pipeline: pipelines.PipelineBase): void {
  const stack = Stack.of(job);
  // A nested template's hash is fixed when its Stage is first synthesized, which is before the role is added.
  if (stack.nested && !pipeline.node.scopes.includes(Stage.of(job) as Stage)) {
    throw validationError(
      job,
      `the step ${step.id} cannot add its role to a NestedStack of a Stage; move the job to a top-level stack`,
    );
  }
  if (stepsBefore(stack, pipeline).includes(step)) {
    throw validationError(
      job,
      `the step ${step.id} comes before the deploy of ${stack.node.path}, which creates its role, so it would block that deploy; make it a post step of that Stage, or move the job to an earlier Stage or the pipeline's stack`,
    );
  }
}

/** The steps that must pass before the pipeline deploys the stack. None, if it does not deploy it. */
function stepsBefore(stack: Stack, { waves }: pipelines.PipelineBase): pipelines.Step[] {
  const steps: pipelines.Step[] = [];
  for (const wave of waves) {
    steps.push(...wave.pre);
    for (const stage of wave.stages) {
      const deployment = stage.stacks.find(({ constructPath }) => constructPath === stack.node.path);
      if (deployment) return [...steps, ...stage.pre, ...deployment.pre, ...deployment.changeSet];
    }
    steps.push(...wave.stages.flatMap(stepsOf), ...wave.post);
  }
  return [];
}

function stepsOf({ pre, stacks, post }: pipelines.StageDeployment): pipelines.Step[] {
  return [...pre, ...stacks.flatMap((stack) => [...stack.pre, ...stack.changeSet, ...stack.post]), ...post];
}
