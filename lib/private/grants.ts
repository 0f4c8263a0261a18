import { Stack, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import type { IConstruct } from 'constructs';
import { PLACEHOLDER } from '../../core/contracts/templates';
import { UserError } from '../../core/errors';

// These grants go on the principal only. The CDK's own also edit key policies, which makes a cycle when
// the key is in another stack, and they allow more than we use.

export function allow(grantee: iam.IGrantable, actions: string[], resources: string[], conditions?: object): iam.Grant {
  return iam.Grant.addToPrincipal({ grantee, actions, resourceArns: resources, conditions: conditions as never });
}

/** One grant that stands for all of these, so that a caller can depend on it. */
export function combine(grantee: iam.IGrantable, grants: (iam.Grant | undefined)[]): iam.Grant {
  const [first = iam.Grant.drop(grantee, 'Nothing needs a grant'), ...others] = grants.filter((grant) => !!grant);
  return others.reduce((all, grant) => all.combine(grant), first);
}

export function grantReadSecret(
  grantee: iam.IGrantable,
  secret: secretsmanager.ISecret,
  key: kms.IKey | undefined = secret.encryptionKey,
): iam.Grant {
  return combine(grantee, [
    allow(grantee, ['secretsmanager:GetSecretValue'], [secret.secretFullArn ?? `${secret.secretArn}-??????`]),
    key && grantKey(grantee, key, 'secretsmanager', ['kms:Decrypt']),
  ]);
}

/** A partial ARN fails for a name such as `openai-apikey`, so it is used only across accounts or Regions. */
export function secretId(scope: IConstruct, secret: secretsmanager.ISecret): string {
  const stack = Stack.of(scope);
  const differs = (ofSecret: string, ofStack: string): boolean => !Token.isUnresolved(ofSecret) && ofSecret !== ofStack;
  const isElsewhere = differs(secret.env.account, stack.account) || differs(secret.env.region, stack.region);
  return secret.secretFullArn ?? (isElsewhere ? secret.secretArn : secret.secretName);
}

export function grantPrefix(grantee: iam.IGrantable, bucket: s3.IBucket, prefix: string, actions: string[]): iam.Grant {
  // Without ListBucket a missing object reads as 403, not 404; that check may carry no prefix.
  const conditions = { StringLikeIfExists: { 's3:prefix': `${prefix}*` } };
  const list = allow(grantee, ['s3:ListBucket'], [bucket.bucketArn], conditions);
  return list.combine(grantObjects(grantee, bucket, prefix, actions));
}

/** Like `grantPrefix`, without permission to list the objects. */
export function grantObjects(
  grantee: iam.IGrantable,
  bucket: s3.IBucket,
  prefix: string,
  actions: string[],
): iam.Grant {
  const keyActions = ['kms:Decrypt', ...(actions.includes('s3:PutObject') ? ['kms:GenerateDataKey'] : [])];
  return combine(grantee, [
    bucket.encryptionKey && grantKey(grantee, bucket.encryptionKey, 's3', keyActions),
    allow(grantee, actions, [bucket.arnForObjects(`${prefix}*`)]),
  ]);
}

/** Allows using a key through one service. */
function grantKey(grantee: iam.IGrantable, key: kms.IKey, service: string, actions: string[]): iam.Grant {
  // These names end in amazonaws.com in every partition, China's too.
  const conditions = { StringLike: { 'kms:ViaService': `${service}.*.amazonaws.com` } };
  const target = targetOf(key);
  if (target) return allow(grantee, actions, [target.keyArn], conditions);
  const anyKey = Stack.of(key).formatArn({ service: 'kms', resource: 'key', resourceName: '*' });
  const byAlias = { 'ForAnyValue:StringEquals': { 'kms:ResourceAliases': (key as kms.IAlias).aliasName } };
  return allow(grantee, actions, [anyKey], { ...conditions, ...byAlias });
}

/** IAM ignores an alias's ARN. An alias that was imported by name does not know its key, and throws when asked. */
function targetOf(key: kms.IKey): kms.IKey | undefined {
  try {
    return (key as Partial<kms.IAlias>).aliasTargetKey ?? key;
  } catch {
    return undefined;
  }
}

/** The part of a key's template that no run can change. */
export function fixedPrefixOf(key: string): string {
  const [prefix = ''] = key.split(PLACEHOLDER);
  if (/^(s3:\/)?\/|\*/.test(prefix)) {
    throw new UserError(
      `the key ${key} has a leading slash, a scheme or a wildcard; write it like exports/ or exports/tickets.csv`,
    );
  }
  return prefix;
}
