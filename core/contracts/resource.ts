import { gunzipSync } from 'node:zlib';
import { UserError } from '../errors';
import { asciiJson, type JsonObject, mapValues, parseJson } from '../json';

export const RESOURCE_VERSION = '1';

/**
 * The properties of a `Custom::ChatCompletion` or `Custom::CompletionJob`. This is a stored format:
 * a rollback or a delete hands the handler what an earlier release wrote.
 */
export interface ResourceProperties {
  /** Seconds until CloudFormation stops waiting. */
  readonly ServiceTimeout?: string;
  readonly Version: string;
  readonly Bucket: string;
  /** The user's properties, each as JSON text. */
  readonly Request?: Record<string, string>;
  /** A JSON file with the properties that are too long or too private for the template. */
  readonly RequestFile?: { readonly Bucket: string; readonly Key: string };
  /** The rest of the spec, as JSON text. */
  readonly Settings: string;
  /** Slots that CloudFormation fills. */
  readonly Values?: Record<string, unknown>;
  /** Slots whose lazy values turned out to be known at synth, as JSON text. */
  readonly Constants?: string;
  /** In place of long `Constants`: the same text, in gzip and base64. */
  readonly PackedConstants?: string;
  /** Where a gate's no is remembered if it fails the stack's first deploy, and the stack loses `Bucket`. */
  readonly RejectionsBucket?: string;
}

/** A dynamic reference, a token, and what a linter takes for a variable that lacks its `Fn::Sub`. */
const ACTIVE_BRACE = /\{(?=\{resolve:|Token\[)|(?<=\$)\{(?=[a-z][\w:.]*\})/gi;

/** JSON that neither the CDK nor CloudFormation will read anything into, or change. */
export function templateJson(value: unknown): string {
  return asciiJson(value).replace(ACTIVE_BRACE, '\\u007b');
}

/** A resource's spec, with its slots still open, and their values. */
export function readResource<Spec>(
  resource: ResourceProperties,
  requestFile: JsonObject,
): { spec: Spec; values: JsonObject } {
  const { Version, Request = {}, Settings, Values, Constants = '{}', PackedConstants } = resource;
  if (Version !== RESOURCE_VERSION) {
    throw new UserError(
      `The resource has format ${Version}, and this handler reads ${RESOURCE_VERSION}; synthesize again`,
    );
  }
  const constants = PackedConstants ? gunzipSync(Buffer.from(PackedConstants, 'base64')).toString() : Constants;
  return {
    spec: { ...(decode(Settings, 'Settings') as Spec), properties: { ...mapValues(Request, decode), ...requestFile } },
    values: { ...Values, ...(decode(constants, 'Constants') as JsonObject) },
  };
}

function decode(text: string, name: string): unknown {
  const value = parseJson(text);
  if (value === undefined) throw new UserError(`${name} is not JSON text; change it in the app, not in the template`);
  return value;
}
