import { type IResolvable, Lazy } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { CompletionSpec } from '../../core/contracts/completion';
import { type ResourceProperties, templateJson } from '../../core/contracts/resource';
import type { JsonObject } from '../../core/json';
import { grantReadAsset, jsonAsset } from './json-asset';
import type { Slots } from './slots';

const MAX_INLINE_LENGTH = 16 * 1024;

/** Puts each property in the template, where `cdk diff` shows it, unless it is long or sensitive. */
export function requestProperties(
  scope: Construct,
  { properties, sensitive }: Pick<CompletionSpec, 'properties' | 'sensitive'>,
  reader: iam.IGrantable,
): Pick<ResourceProperties, 'Request' | 'RequestFile'> {
  const inline: Record<string, string> = {};
  const moved: JsonObject = {};
  for (const [key, value] of Object.entries(properties)) {
    const text = templateJson(value);
    if (sensitive || text.length > MAX_INLINE_LENGTH) moved[key] = value;
    else inline[key] = text;
  }
  if (isEmpty(moved)) return { Request: inline };
  const asset = jsonAsset(scope, 'Request', moved);
  grantReadAsset(reader, asset);
  return {
    Request: isEmpty(inline) ? undefined : inline,
    RequestFile: { Bucket: asset.s3BucketName, Key: asset.s3ObjectKey },
  };
}

export function slotProperties(slots: Slots): { Values: IResolvable; Constants: string } {
  const unlessEmpty = (values: JsonObject): JsonObject | undefined => (isEmpty(values) ? undefined : values);
  return {
    Values: Lazy.uncachedAny({ produce: () => unlessEmpty(slots.resolve().tokens) }),
    Constants: Lazy.uncachedString({
      produce() {
        const constants = unlessEmpty(slots.resolve().constants);
        return constants && templateJson(constants);
      },
    }),
  };
}

function isEmpty(values: object): boolean {
  return Object.keys(values).length === 0;
}
