import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct, IConstruct } from 'constructs';

/** Keeps a statement within one managed policy, at the 150 characters that the CDK allows for an ARN. */
const MAX_VALUES = 30;

interface Merged {
  readonly result: iam.AddToPrincipalPolicyResult;
  readonly statement: iam.PolicyStatement;
  readonly values: string[];
}

type Conditions = Record<string, Record<string, unknown>>;

/**
 * The role, except that grants which differ only in their resources, or in the S3 prefix that they list, become one
 * statement. A hundred jobs would otherwise fill more policies than a role may have.
 */
export function mergingGrants(role: iam.IRole): iam.IRole {
  const byKind = new Map<string, Merged[]>();
  const addToPrincipalPolicy = (added: iam.PolicyStatement): iam.AddToPrincipalPolicyResult => {
    const { actions, resources, effect, conditions } = added;
    if (actions.length === 0 || resources.length === 0) return role.addToPrincipalPolicy(added);
    const { StringLikeIfExists: { 's3:prefix': prefix } = {} } = conditions as Conditions;
    const isListing = typeof prefix === 'string';
    const values = isListing ? [prefix] : resources;
    const kind = JSON.stringify([effect, actions, isListing ? resources : conditions]);
    const earlier = byKind.get(kind) ?? [];
    const covering = earlier.find((each) => values.every((value) => each.values.includes(value)));
    if (covering) return covering.result;

    const open = earlier.find((each) => !each.statement.frozen && each.values.length + values.length <= MAX_VALUES);
    if (!open) {
      const statement = added.copy();
      const result = role.addToPrincipalPolicy(statement);
      byKind.set(kind, [...earlier, { result, statement, values }]);
      return result;
    }
    open.values.push(...values);
    if (isListing) open.statement.addCondition('StringLikeIfExists', { 's3:prefix': [...open.values] });
    else open.statement.addResources(...values);
    return open.result;
  };
  // The CDK's grants ask more of a grantee than `IPrincipal` declares, such as the stack that it is in.
  const merging: iam.IRole = Object.create(role, {
    addToPrincipalPolicy: { value: addToPrincipalPolicy },
    grantPrincipal: { get: () => merging },
  });
  return merging;
}

const sharedRoles = new WeakMap<IConstruct, iam.IRole>();

/** The scope's role of this id, which the first job to need it creates. */
export function sharedRole(scope: Construct, id: string, assumedBy: iam.IPrincipal): iam.IRole {
  const role = (scope.node.tryFindChild(id) as iam.Role | undefined) ?? new iam.Role(scope, id, { assumedBy });
  if (!sharedRoles.has(role)) sharedRoles.set(role, mergingGrants(role));
  return sharedRoles.get(role) as iam.IRole;
}
