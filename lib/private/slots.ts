import {
  CfnElement,
  CfnParameter,
  CfnResource,
  type IResolvable,
  type IResolveContext,
  Reference,
  Stack,
  Token,
  Tokenization,
} from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import type { SlotSource } from '../../core/contracts/assembly';
import { escapeSlots, slotMarker } from '../../core/contracts/slots';
import { UserError } from '../../core/errors';
import { isObject, type JsonObject } from '../../core/json';
import { splitTokens } from './tokens';
import { validationError } from './validation';

export const COMPLETION_RESOURCE_TYPE = 'Custom::ChatCompletion';

const SECURE_REFERENCE = /\{\{resolve:(secretsmanager|ssm-secure):/;

interface Slot {
  readonly id: string;
  readonly token: IResolvable;
  readonly isList: boolean;
}

interface Resolved {
  readonly constants: JsonObject;
  /** What only CloudFormation can fill. */
  readonly tokens: JsonObject;
}

/** Takes the CDK's tokens out of a construct's settings, and leaves numbered slots in their place. */
export class Slots {
  private readonly slots = new Map<IResolvable, Slot>();

  /** The ids of slots that stand for a whole list or map. */
  public readonly structures = new Set<string>();

  private resolved?: Resolved;

  public constructor(public readonly owner: IConstruct) {}

  /** Every token that was taken out. */
  public get all(): Slot[] {
    return [...this.slots.values()];
  }

  public extract<Value>(value: Value): Value {
    return this.visit(value) as Value;
  }

  /** Call only at synth. While the CDK looks for references, all count as tokens, so that it sees them. */
  public resolve({ preparing }: Pick<IResolveContext, 'preparing'> = { preparing: false }): Resolved {
    this.resolved = preparing ? undefined : (this.resolved ?? this.resolveNow());
    return this.resolved ?? { constants: {}, tokens: Object.fromEntries(this.all.map(({ id, token }) => [id, token])) };
  }

  /** Where the command line gets each slot's value. */
  public sources(): Record<string, SlotSource> {
    const { constants } = this.resolve();
    return Object.fromEntries(
      this.all.map((slot) => [
        slot.id,
        slot.id in constants ? { kind: 'constant', value: constants[slot.id] } : this.sourceOf(slot),
      ]),
    );
  }

  private resolveNow(): Resolved {
    const constants: JsonObject = {};
    const tokens: JsonObject = {};
    for (const { id, token } of this.slots.values()) {
      const resolved = Stack.of(this.owner).resolve(token);
      if (SECURE_REFERENCE.test(JSON.stringify(resolved) ?? '')) {
        throw validationError(
          this.owner,
          `a SecretValue cannot be part of a request, as CloudFormation does not resolve ` +
            "one for a custom resource; pass keys as the endpoint's secret",
        );
      }
      if (this.structures.has(id) && resolved?.['Fn::Join']) {
        throw validationError(
          this.owner,
          'a list or map is given as joined JSON text, which a value with a quote in it could reshape; give the list or map itself, without toJsonString',
        );
      }
      if (needsDeployment(resolved)) tokens[id] = token;
      else constants[id] = resolved;
    }
    return { constants, tokens };
  }

  private visit(value: unknown): unknown {
    if (typeof value === 'string') return this.visitText(value);
    if (Token.isUnresolved(value)) {
      const token = tokenBehind(value);
      if (token) return this.marker(token, value);
    }
    // From Python, Java and Go, a null in a list arrives as undefined.
    if (Array.isArray(value)) return value.map((item) => this.visit(item ?? null));
    if (typeof value === 'function' || typeof value === 'bigint' || (isObject(value) && !isPlain(value))) {
      throw new UserError(`a ${value.constructor.name} is not JSON; give plain text, numbers, lists and maps`);
    }
    if (!isObject(value)) return value;
    const entries = Object.entries(value).filter(([, inner]) => inner !== undefined);
    return Object.fromEntries(entries.map(([key, inner]) => [this.visitText(key), this.visit(inner)]));
  }

  private visitText(text: string): string {
    return splitTokens(text)
      .map((piece) => (typeof piece === 'string' ? escapeSlots(piece) : this.marker(piece, text)))
      .join('');
  }

  private marker(token: IResolvable, encoded: unknown): string {
    const slot = this.slots.get(token) ?? { id: String(this.slots.size + 1), token, isList: Array.isArray(encoded) };
    this.slots.set(token, slot);
    return slotMarker(slot.id, typeof encoded === 'number');
  }

  private sourceOf({ id, token, isList }: Slot): SlotSource {
    const resolved = Stack.of(this.owner).resolve(token);
    const reference = Reference.isReference(token) ? token : this.referenceBehind(resolved);
    if (!reference) {
      const known = resolved.Ref ?? resolved['Fn::ImportValue'];
      if (typeof known === 'string') return { kind: 'named', name: known, isList };
      return { kind: 'named', name: `${this.owner.node.path}.${id}`, isList, expression: JSON.stringify(resolved) };
    }
    const { target, displayName: attribute } = reference;
    if (isCompletion(target)) return { kind: 'answer', path: pathOf(target), attribute };
    if (Stack.isStack(target)) return { kind: 'named', name: attribute, isList };
    const name = pathOf(target).slice(Stack.of(target).node.path.length + 1);
    if (!(target instanceof CfnParameter)) {
      return { kind: 'named', name: attribute === 'Ref' ? name : `${name}.${attribute}`, isList };
    }
    // The default of an SSM-typed parameter is the name to look up, not the value.
    const hasDefault = target.default !== undefined && !target.type.startsWith('AWS::SSM::');
    return { kind: 'named', name, isList, fallback: hasDefault ? String(target.default) : undefined };
  }

  /** What a lazy value refers to, where it turns out to be one plain reference. */
  private referenceBehind(resolved: JsonObject): Pick<Reference, 'target' | 'displayName'> | undefined {
    const [logicalId, displayName = 'Ref'] = (resolved['Fn::GetAtt'] ?? [resolved.Ref]) as string[];
    if (!logicalId || logicalId.startsWith('AWS::')) return undefined;
    const stack = Stack.of(this.owner);
    const target = stack.node
      .findAll()
      .find(
        (each) => CfnElement.isCfnElement(each) && each.stack === stack && stack.resolve(each.logicalId) === logicalId,
      );
    return target ? { target, displayName } : undefined;
  }
}

/** Whether a token reads a completion's answer. */
export function isAnswer(token: IResolvable): boolean {
  return Reference.isReference(token) && isCompletion(token.target);
}

export function isCompletion(target: IConstruct): boolean {
  return CfnResource.isCfnResource(target) && target.cfnResourceType === COMPLETION_RESOURCE_TYPE;
}

/** Undefined for text that only looks like a token, such as a prompt about the CDK. */
function tokenBehind(encoded: unknown): IResolvable | undefined {
  try {
    return Tokenization.reverse(encoded);
  } catch {
    return undefined;
  }
}

function needsDeployment(resolved: unknown): boolean {
  return /\{"(Ref|Fn::\w+)":|\{\{resolve:/.test(JSON.stringify(resolved) ?? '');
}

/** Checks the constructor's name, as jsii and test runners make plain objects in other realms. */
function isPlain(value: object): boolean {
  return (Object.getPrototypeOf(value)?.constructor?.name ?? 'Object') === 'Object';
}

/** A construct's path, without the ids that the CDK gives to its one resource. */
export function pathOf(construct: IConstruct): string {
  return construct.node.path.replace(/(\/(Resource|Default))+$/, '');
}
