import {
  CfnResource,
  DefaultTokenResolver,
  type IPostProcessor,
  type IResolvable,
  type IResolveContext,
  Reference,
  StringConcat,
  Tokenization,
} from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { pathOf, type Slots } from './slots';
import { validationError } from './validation';

/** Another completion on the way would start a check of its own, which in a circle would never end. */
let isChecking = false;

/** Refuses a gate that waits for what it guards, directly or through other resources. CloudFormation would call it a cycle. */
export function checkGuards(slots: Slots, guarded: IConstruct[]): void {
  if (isChecking || guarded.length === 0) return;
  isChecking = true;
  try {
    const tokens = slots.all.map(({ token }) => token);
    const reached = new Map(resourcesIn(tokens, slots.owner).map((read) => [read, read]));
    for (const [resource, read] of reached) {
      if (resource.node.scopes.some((scope) => guarded.includes(scope))) throw cycleError(slots.owner, read, resource);
      const needed = [
        ...resourcesIn(resource._toCloudFormation(), resource),
        ...resource.obtainDependencies().filter(CfnResource.isCfnResource),
      ];
      for (const next of needed) if (!reached.has(next)) reached.set(next, read);
    }
  } finally {
    isChecking = false;
  }
}

function cycleError(gate: IConstruct, read: CfnResource, guarded: CfnResource): Error {
  const through = read === guarded ? '' : ` through ${pathOf(read)}`;
  return validationError(
    gate,
    `it guards ${pathOf(guarded)} and also reads it by reference${through}, so each would wait for the other. ` +
      'Put PromptText.templateOf(…) or PromptText.iamOf(…) in the prompt instead: they give the same as text, with no dependency',
  );
}

function resourcesIn(value: unknown, scope: IConstruct): CfnResource[] {
  const resolver = new ReferenceFinder(new StringConcat());
  Tokenization.resolve(value, { scope, resolver, preparing: true });
  return resolver.targets.filter(CfnResource.isCfnResource);
}

class ReferenceFinder extends DefaultTokenResolver {
  public readonly targets: IConstruct[] = [];

  public override resolveToken(token: IResolvable, context: IResolveContext, postProcessor: IPostProcessor): unknown {
    if (Reference.isReference(token)) this.targets.push(token.target);
    return super.resolveToken(token, context, postProcessor);
  }
}
