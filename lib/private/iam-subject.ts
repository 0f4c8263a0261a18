import { CfnResource } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import type { JsonObject } from '../../core/json';
import { type Described, isMachinery, resourcesUnder, type Subject } from './subject';

/** Types that are about nothing but access. */
const ACCESS_TYPE = /^AWS::(IAM|SSO)::|Permissions?$/;
const ATTACHED_POLICY = /^AWS::IAM::\w*Policy$|^AWS::IAM::UserToGroupAddition$/;
/** The properties by which a policy names whom it is attached to. */
const ATTACHED_TO = /^(Roles|Users|Groups|RoleName|UserName|GroupName)$/;
/** The properties by which a resource's policy names what it protects. */
const PROTECTS = /^(Bucket|Queues?|Topics|TopicArn|SecretId|FunctionName|ResourceArn|EventBusName)$/;
/** They grant nothing, and often change with every commit. */
const INCIDENTAL = ['Tags', 'Description'];

/** The policies and trust under a scope, with the roles that it uses and the policies that are attached from outside it. */
export function accessUnder(scope: IConstruct, subject: Subject): Described[] {
  const included = new Set(resourcesUnder(scope));
  const outside = resourcesUnder(subject.stage).filter(
    (resource) => !included.has(resource) && /(Policy|Permission|Addition)$/.test(resource.cfnResourceType),
  );
  const attachedTo = new Map<unknown, CfnResource[]>();
  for (const policy of outside) {
    const place = ATTACHED_POLICY.test(policy.cfnResourceType) ? ATTACHED_TO : PROTECTS;
    for (const { property, target } of subject.describe(policy).references) {
      if (place.test(property)) attachedTo.set(target, [...(attachedTo.get(target) ?? []), policy]);
    }
  }

  for (const resource of included) {
    const { body, references } = subject.describe(resource);
    const properties = Object(body.Properties);
    // A policy only mentions the roles in its statements, and the others that it is attached to.
    const isPolicy = ATTACHED_POLICY.test(resource.cfnResourceType);
    const used = references
      .filter(({ property }) => !isPolicy && !holdsPolicy(properties[property], property))
      .map(({ target }) => target)
      .filter(CfnResource.isCfnResource)
      .filter((target) => target.cfnResourceType.startsWith('AWS::IAM::') && !isMachinery(target));
    for (const related of [...used, ...(attachedTo.get(resource) ?? [])]) included.add(related);
  }
  return [...included].flatMap((resource) => accessIn(subject.describe(resource)) ?? []);
}

/** The part of a resource that says who may do what, if it has one. */
function accessIn({ element, body, references }: Described): Described | undefined {
  const { Type, Condition, Properties = {} } = body as { Type: string; Condition?: string; Properties?: JsonObject };
  const all = Object.entries(Properties).filter(([name]) => !INCIDENTAL.includes(name));
  const policies = all.filter(([name, value]) => holdsPolicy(value, name));
  const isWhole = ACCESS_TYPE.test(Type) || (policies.length > 0 && Type.endsWith('Policy'));
  if (!isWhole && policies.length === 0) return undefined;
  const kept = Object.fromEntries(isWhole ? all : policies);
  return {
    element,
    body: { Type, Condition, Properties: kept },
    references: references.filter(({ property }) => property === '' || property in kept),
  };
}

/** A policy may be a map or JSON text, and SAM takes a list of names. */
function holdsPolicy(value: unknown, property: string): boolean {
  return property === 'Policies' || /"Statement\\*":/.test(JSON.stringify(value) ?? '');
}
