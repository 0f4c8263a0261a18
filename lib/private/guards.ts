import {
  CfnResource,
  DefaultTokenResolver,
  type IPostProcessor,
  type IResolvable,
  type IResolveContext,
  Reference,
  Stack,
  Stage,
  StringConcat,
  Tokenization,
} from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { pathOf, type Slots } from './slots';
import { validationError } from './validation';

/** From the global registry, so that a gate also knows the text of another copy of this package. */
const SUBJECT = Symbol.for('cdk-chat-completions.subject');

type ListSubject = (stage: Stage) => IConstruct[];

/** Another completion on the way would start a check of its own, which in a circle would never end. */
let isChecking = false;

/** Refuses a gate that waits for what it guards, directly or through other resources. CloudFormation would call it a cycle. */
export function checkGuards(slots: Slots, guarded: IConstruct[]): void {
  if (isChecking || guarded.length === 0) return;
  isChecking = true;
  try {
    const tokens = slots.all.map(({ token }) => token);
    for (const [resource, read] of neededBy(resourcesIn(tokens, slots.owner))) {
      if (resource.node.scopes.some((scope) => guarded.includes(scope))) throw cycleError(slots.owner, read, resource);
    }
  } finally {
    isChecking = false;
  }
}

/** Says which resources the tokens describe. */
export function markAsSubject(tokens: IResolvable[], list: ListSubject): void {
  for (const token of tokens) Object.defineProperty(token, SUBJECT, { value: list });
}

/**
 * Makes the resources that a gate's prompt describes wait for it, except those that the gate itself waits for.
 * Call it once references are resolved, and before templates are written.
 */
export function guardSubjects(gate: CfnResource, slots: Slots): void {
  const stage = Stage.of(gate) as Stage;
  const described = tokensIn(
    slots.all.map(({ token }) => token),
    gate,
  )
    .flatMap((token) => (Reflect.get(token, SUBJECT) as ListSubject | undefined)?.(stage) ?? [])
    .filter(CfnResource.isCfnResource)
    .filter((resource) => Stage.of(resource) === stage);
  if (described.length === 0) return;

  const carriers = carriersOf(gate);
  const needed = new Map(carriers.map((carrier) => [carrier, neededBy([carrier])]));
  for (const resource of described) {
    // CloudFormation orders only what is in one template, so a nested stack waits, or is waited for, as a whole.
    const own = carriersOf(resource);
    const waiting = own.find(({ stack }) => carriers.some((carrier) => carrier.stack === stack));
    const awaited = carriers.find(({ stack }) => stack === waiting?.stack);
    if (waiting && awaited) {
      // The older name is deprecated wherever the newer exists.
      if (!needed.get(awaited)?.has(waiting))
        (waiting.addResourceDependency ?? waiting.addDependency).call(waiting, awaited);
      continue;
    }
    const [stack, gateStack] = [own, carriers].map((each) => Stack.of(each.at(-1) as CfnResource)) as [Stack, Stack];
    if (!waitsFor(gateStack, stack)) (stack.addStackDependency ?? stack.addDependency).call(stack, gateStack);
  }
}

/** A resource, and then the resource of each nested stack around it. */
function carriersOf(resource: CfnResource): CfnResource[] {
  const outer = resource.stack.nestedStackResource;
  return [resource, ...(outer ? carriersOf(outer) : [])];
}

function waitsFor(stack: Stack, other: Stack): boolean {
  return stack.dependencies.some((each) => each === other || waitsFor(each, other));
}

/** Some resources and all that they wait for, each with the one of the former that leads to it. */
function neededBy(resources: CfnResource[]): Map<CfnResource, CfnResource> {
  const reached = new Map(resources.map((resource) => [resource, resource]));
  for (const [resource, first] of reached) {
    const needed = [
      ...resourcesIn(resource._toCloudFormation(), resource),
      ...resource.obtainDependencies().filter(CfnResource.isCfnResource),
    ];
    for (const next of needed) if (!reached.has(next)) reached.set(next, first);
  }
  return reached;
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
  return tokensIn(value, scope)
    .filter(Reference.isReference)
    .map(({ target }) => target)
    .filter(CfnResource.isCfnResource);
}

function tokensIn(value: unknown, scope: IConstruct): IResolvable[] {
  const resolver = new TokenFinder(new StringConcat());
  Tokenization.resolve(value, { scope, resolver, preparing: true });
  return resolver.tokens;
}

class TokenFinder extends DefaultTokenResolver {
  public readonly tokens: IResolvable[] = [];

  public override resolveToken(token: IResolvable, context: IResolveContext, postProcessor: IPostProcessor): unknown {
    this.tokens.push(token);
    return super.resolveToken(token, context, postProcessor);
  }
}
