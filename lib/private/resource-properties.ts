import { gzipSync } from 'node:zlib';
import { type IResolvable, Lazy } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { CompletionSpec } from '../../core/contracts/completion';
import { type ResourceProperties, templateJson } from '../../core/contracts/resource';
import type { JsonObject } from '../../core/json';
import { grantReadAsset, jsonAsset } from './json-asset';
import type { Slots } from './slots';
import { validationError } from './validation';

const MAX_INLINE_LENGTH = 16 * 1024;
/** An Update's event holds the properties twice, and only 256 KB are known to arrive. */
const MAX_PACKED_LENGTH = 100 * 1024;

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

export function slotProperties(slots: Slots): { Values: IResolvable; Constants: string; PackedConstants: string } {
  const unlessEmpty = (values: JsonObject): JsonObject | undefined => (isEmpty(values) ? undefined : values);
  const constantsAs = (encode: (json: string) => string | undefined): string =>
    Lazy.uncachedString({
      produce(context) {
        const constants = unlessEmpty(slots.resolve(context).constants);
        return constants && encode(templateJson(constants));
      },
    });
  return {
    Values: Lazy.uncachedAny({ produce: (context) => unlessEmpty(slots.resolve(context).tokens) }),
    Constants: constantsAs((json) => (json.length > MAX_INLINE_LENGTH ? undefined : json)),
    PackedConstants: constantsAs((json) => (json.length > MAX_INLINE_LENGTH ? pack(slots, json) : undefined)),
  };
}

/** Lazy values are known too late to become an asset. */
function pack({ owner }: Slots, json: string): string {
  const packed = gzipSync(json).toString('base64');
  if (packed.length <= MAX_PACKED_LENGTH) return packed;
  throw validationError(
    owner,
    `its PromptText and lazy values come to ${Math.round(json.length / 1024)} KB, more than CloudFormation can deliver; divide the constructs among several completions`,
  );
}

function isEmpty(values: object): boolean {
  return Object.keys(values).length === 0;
}
