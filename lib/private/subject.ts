import {
  CfnCondition,
  CfnElement,
  CfnMapping,
  CfnOutput,
  CfnParameter,
  CfnResource,
  type CfnStack,
  type Stack,
} from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { isObject, type JsonObject, mapValues } from '../../core/json';
import { asText } from '../../core/providers/replies/fields';
import { isOurs } from './ownership';
import { isCompletion, pathOf } from './slots';

/** A resource, or a parameter, condition or mapping that one reads, with names in place of references. */
export interface Described {
  readonly element: CfnElement;
  readonly body: JsonObject;
  /** What it refers to, by the property that does so. */
  readonly references: { readonly property: string; readonly target: CfnElement }[];
}

/** The resources that a user declared under a construct. */
export function resourcesUnder(scope: IConstruct): CfnResource[] {
  return scope.node
    .findAll()
    .filter(CfnResource.isCfnResource)
    .filter((resource) => !isMachinery(resource));
}

function isMachinery(element: CfnElement): boolean {
  if (isOurs(element) || isCompletion(element)) return true;
  if (!CfnResource.isCfnResource(element)) return false;
  // The CDK's own: its version report, and the resource that carries a nested stack, whose resources are listed.
  return element.cfnResourceType === 'AWS::CDK::Metadata' || element.node.id.endsWith('.NestedStackResource');
}

/** Renders a stage's elements for a prompt. Use it only once references are resolved, and make a new one for each text. */
export class Subject {
  private readonly constructs: IConstruct[];
  private readonly byLogicalId = new Map<Stack, Map<string, CfnElement>>();
  private readonly described = new Map<CfnElement, Described>();

  public constructor(public readonly stage: IConstruct) {
    this.constructs = stage.node.findAll();
  }

  public describe(element: CfnElement): Described {
    const described = this.described.get(element) ?? this.render(element);
    this.described.set(element, described);
    return described;
  }

  /** A JSON list with one element to a line, in the order of their names, and then the settings that they read. */
  public textOf(resources: Described[]): string {
    const all = new Set(resources);
    for (const { references } of all) {
      for (const { target } of references) if (!CfnResource.isCfnResource(target)) all.add(this.describe(target));
    }
    const lines = [...all].map(({ element, body }) => JSON.stringify({ Name: pathOf(element), ...body }));
    const assetHashes = new Set(this.constructs.map((construct) => Reflect.get(construct, 'assetHash')));
    return (
      `[\n${lines.sort().join(',\n')}\n]`
        .replace(/[0-9a-f]{64}/g, (hash) => (assetHashes.has(hash) ? 'ASSET' : hash))
        // CloudFormation would put the parameter's or the secret's value in its place.
        .replaceAll('{{resolve:', '{{ resolve:')
    );
  }

  private render(element: CfnElement): Described {
    const { stack } = element;
    // No public method gives a resource with its overrides applied.
    const [section = {}] = Object.values<JsonObject>(stack.resolve(element._toCloudFormation()) ?? {});
    const [declared] = Object.values(section);
    const references: Described['references'] = [];
    const named = (value: unknown, property: string): unknown =>
      this.withNames(value, stack, (target) => references.push({ property, target }));
    if (!CfnResource.isCfnResource(element)) {
      return { element, references, body: { [kindOf(element)]: named(declared, '') } };
    }

    const { Type, Properties, Metadata, DependsOn = [], Condition, ...rest } = Object(declared);
    const dependencies = [DependsOn].flat().flatMap((id: string) => this.find(stack, id) ?? []);
    const metadata = Object.entries(Metadata ?? {}).filter(([key]) => !key.startsWith('aws:'));
    const body = {
      Type,
      ...(named({ ...(Condition && { Condition }) }, '') as JsonObject),
      Properties: Properties && mapValues(Properties, named),
      DependsOn: unlessEmpty(dependencies.filter((each) => !isMachinery(each)).map(pathOf)),
      Metadata: unlessEmpty(metadata) && named(Object.fromEntries(metadata), ''),
      ...(named(rest, '') as JsonObject),
    };
    return { element, references, body };
  }

  /** Writes each reference as `${Stack/Construct.Attribute}`, and joined text as plain text. */
  private withNames(value: unknown, stack: Stack, onReference: (target: CfnElement) => void): unknown {
    const inner = (part: unknown): unknown => this.withNames(part, stack, onReference);
    if (Array.isArray(value)) return value.map(inner);
    if (!isObject(value)) return value;

    const nameOf = (id: string): string => {
      const target = this.find(stack, id);
      if (target) onReference(target);
      return target ? pathOf(target) : id;
    };
    const reference = (dotted: string): unknown => {
      const passed = this.passedAs(dotted, stack);
      if (passed) return this.withNames(passed.stack.resolve(passed.value), passed.stack, onReference);
      return `\${${dotted.replace(/^[^.]+/, nameOf)}}`;
    };
    const entries = Object.entries(value);
    const [name, argument] = (entries.length === 1 && entries[0]) || [];
    const [first, ...others] = [argument].flat();
    if (name === 'Ref' && typeof first === 'string') return reference(first);
    if (name === 'Condition' && typeof argument === 'string') return { [name]: nameOf(argument) };
    if (name === 'Fn::GetAtt') return reference([argument].flat().map(inner).join('.'));
    if ((name === 'Fn::If' || name === 'Fn::FindInMap') && typeof first === 'string') {
      return { [name]: [nameOf(first), ...others.map(inner)] };
    }
    if (name === 'Fn::Sub' && typeof first === 'string') {
      const text = first.replace(/\$\{([^!}][^}]*)\}/g, (_, dotted) => asText(reference(dotted)));
      return others.length === 0 ? text : { [name]: [text, ...others.map(inner)] };
    }
    if (name === 'Fn::Join' && Array.isArray(others[0])) {
      const parts = others[0].map(inner);
      return parts.every((part) => !isObject(part)) ? parts.join(String(first)) : { [name]: [first, parts] };
    }
    const output = (name === 'Fn::ImportValue' || name === 'Fn::GetStackOutput') && this.outputBehind(argument);
    if (output) return this.withNames(output.stack.resolve(output.value), output.stack, onReference);
    return mapValues(value, inner);
  }

  /** The value behind a nested stack's parameter, or behind its output as the parent reads that. */
  private passedAs(dotted: string, stack: Stack): { stack: Stack; value: unknown } | undefined {
    const [id = '', section, outputId] = dotted.split('.');
    const target = this.find(stack, id);
    const parent = stack.nestedStackParent;
    if (parent && target instanceof CfnParameter) {
      const value = parent.resolve((stack.nestedStackResource as CfnStack).parameters)?.[id];
      return value === undefined ? undefined : { stack: parent, value };
    }
    if (!target || section !== 'Outputs') return undefined;
    return this.constructs
      .filter((each) => each instanceof CfnOutput)
      .find((each) => each.stack.nestedStackResource === target && each.stack.resolve(each.logicalId) === outputId);
  }

  private outputBehind(imported: unknown): CfnOutput | undefined {
    const { StackName, OutputName } = Object(imported);
    const isMeant = ({ stack, exportName, logicalId }: CfnOutput): boolean =>
      OutputName
        ? stack.stackName === StackName && stack.resolve(logicalId) === OutputName
        : exportName !== undefined && stack.resolve(exportName) === imported;
    // Stages inside this one may repeat a stack's name, and then the name says more than a guess would.
    const [output, another] = this.constructs.filter((each) => each instanceof CfnOutput).filter(isMeant);
    return another ? undefined : output;
  }

  private find(stack: Stack, logicalId: string): CfnElement | undefined {
    let elements = this.byLogicalId.get(stack);
    if (!elements) {
      const own = this.constructs.filter(isReferable).filter((element) => element.stack === stack);
      elements = new Map(own.map((element) => [stack.resolve(element.logicalId), element]));
      this.byLogicalId.set(stack, elements);
    }
    return elements.get(logicalId);
  }
}

function isReferable(construct: IConstruct): construct is CfnElement {
  return CfnElement.isCfnElement(construct) && (CfnResource.isCfnResource(construct) || kindOf(construct) !== '');
}

function kindOf(element: CfnElement): string {
  if (element instanceof CfnParameter) return 'Parameter';
  if (element instanceof CfnCondition) return 'Condition';
  return element instanceof CfnMapping ? 'Mapping' : '';
}

function unlessEmpty<Item>(list: Item[]): Item[] | undefined {
  return list.length > 0 ? list : undefined;
}
