import type { CfnResource } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { isObject, type JsonObject } from '../../core/json';
import { type Described, resourcesUnder, type Subject } from './subject';

/** Types that are about nothing but access. */
const ACCESS_TYPE = /^AWS::(IAM|SSO)::|Permissions?$|::EventBusPolicy$/;
const ATTACHED_POLICY = /^AWS::IAM::\w*Policy$|^AWS::IAM::UserToGroupAddition$/;
/** The properties by which a policy names whom it is attached to. */
const ATTACHED_TO = /^(Roles|Users|Groups|RoleName|UserName|GroupName)$/;
/** The properties by which a resource's policy names what it protects. */
const PROTECTS = /^(Bucket|Queues?|Topics|TopicArn|SecretId|FunctionName|ResourceArn|EventBusName)$/;
/** The keys, at any depth, by which a resource names the identity that it acts as or the rights that it takes. */
const USES = /(Role|InstanceProfile)(Arn|Name)?s?$|^(Groups|GroupName|ManagedPolicyArns|PermissionsBoundary)$/i;
const ROLE_ARN = /^arn:.*:role\/\S+$/;
/** They grant nothing, and often change with every commit. */
const INCIDENTAL = ['Tags', 'Description'];

/** The policies and trust under a scope, with the roles that it uses and the policies that are attached from outside it. */
export function accessUnder(scope: IConstruct, subject: Subject): Described[] {
  const included = new Set(resourcesUnder(scope));
  const all = resourcesUnder(subject.stage);
  /** Policies, by each resource or stated name that they are attached to. */
  const attachedTo = new Map<unknown, CfnResource[]>();
  for (const policy of all.filter(({ cfnResourceType }) => /(Policy|Permission|Addition)$/.test(cfnResourceType))) {
    const place = ATTACHED_POLICY.test(policy.cfnResourceType) ? ATTACHED_TO : PROTECTS;
    for (const target of targetsOf(subject.describe(policy), (property, value) => place.test(property) && value)) {
      attachedTo.set(target, [...(attachedTo.get(target) ?? []), policy]);
    }
  }
  const identities = new Map<unknown, CfnResource[]>();
  for (const identity of all.filter(({ cfnResourceType }) => cfnResourceType.startsWith('AWS::IAM::'))) {
    for (const alias of aliasesOf(subject.describe(identity))) {
      identities.set(alias, [...(identities.get(alias) ?? []), identity]);
    }
  }

  for (const resource of included) {
    const described = subject.describe(resource);
    // A policy only mentions the roles in its statements, and the others that it is attached to.
    const isPolicy = ATTACHED_POLICY.test(resource.cfnResourceType);
    const used = targetsOf(described, (property, value) => {
      if (isPolicy) return resource.cfnResourceType.endsWith('Addition') && property === 'GroupName' && value;
      return !holdsPolicy(value, property) && (rolesIn(value, property) ?? []);
    });
    const related = [
      ...used.flatMap((target) => identities.get(target) ?? []),
      ...aliasesOf(described).flatMap((alias) => attachedTo.get(alias) ?? []),
    ];
    for (const each of related) included.add(each);
  }
  return [...included].flatMap((resource) => accessIn(subject.describe(resource)) ?? []);
}

/** What some properties refer to, and the names that they state. `pick` gives the part of each that holds names. */
function targetsOf({ body, references }: Described, pick: (property: string, value: unknown) => unknown): unknown[] {
  return Object.entries(Object(body.Properties)).flatMap(([name, value]) => {
    const part = pick(name, value);
    if (!part) return [];
    return [...references.filter(({ property }) => property === name).map(({ target }) => target), ...namesIn(part)];
  });
}

/** A resource, and the name that it states for itself, by which `fromRoleName` and its kin find it. */
function aliasesOf({ element, body }: Described): unknown[] {
  const properties = Object(body.Properties);
  return [element, ...namesIn(properties[`${String(body.Type).split('::').pop()}Name`] ?? properties.Name)];
}

/** An ARN or a URL ends in the name. */
function namesIn(value: unknown): string[] {
  if (typeof value === 'string') return value.split(/[:/]/).slice(-1);
  return Object.values(Object(value)).flatMap(namesIn);
}

/** The value without all that does not name a role, or nothing if none of it does. */
function rolesIn(value: unknown, key: string): unknown {
  if (USES.test(key) || (typeof value === 'string' && ROLE_ARN.test(value))) return value;
  if (!Array.isArray(value) && !isObject(value)) return undefined;
  const parts = Object.entries(value)
    .map(([name, inner]) => [name, rolesIn(inner, name)])
    .filter(([, inner]) => inner !== undefined);
  if (parts.length === 0) return undefined;
  return Array.isArray(value) ? parts.map(([, inner]) => inner) : Object.fromEntries(parts);
}

/** The part of a resource that says who may do what, or as whom it acts, if it has one. */
function accessIn({ element, body, references }: Described): Described | undefined {
  const { Type, Condition, Properties = {} } = body as { Type: string; Condition?: string; Properties?: JsonObject };
  const all = Object.entries(Properties).filter(([name]) => !INCIDENTAL.includes(name));
  const hasPolicy = all.some(([name, value]) => holdsPolicy(value, name));
  const isWhole = ACCESS_TYPE.test(Type) || (hasPolicy && Type.endsWith('Policy'));
  const parts = all
    .map(([name, value]) => [name, isWhole || holdsPolicy(value, name) ? value : rolesIn(value, name)])
    .filter(([, value]) => value !== undefined);
  if (!isWhole && parts.length === 0) return undefined;
  const kept = Object.fromEntries(parts);
  return {
    element,
    body: { Type, Condition, Properties: kept },
    references: references.filter(({ property }) => property === '' || property in kept),
  };
}

/** A policy may be a map or JSON text, and SAM takes a list of names. */
function holdsPolicy(value: unknown, property: string): boolean {
  return /^(Policies|Statement)$/.test(property) || /"Statement\\*":/.test(JSON.stringify(value) ?? '');
}
