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
}

/** JSON that neither the CDK nor CloudFormation will read anything into, or change. */
export function templateJson(value: unknown): string {
  return asciiJson(value).replace(/\{(?=\{resolve:|Token\[)/gi, '\\u007b');
}

/** A resource's spec, with its slots still open, and their values. */
export function readResource<Spec>(
  resource: ResourceProperties,
  requestFile: JsonObject,
): { spec: Spec; values: JsonObject } {
  const { Version, Request = {}, Settings, Values, Constants = '{}' } = resource;
  if (Version !== RESOURCE_VERSION) {
    throw new UserError(
      `The resource has format ${Version}, and this handler reads ${RESOURCE_VERSION}; synthesize again`,
    );
  }
  return {
    spec: { ...(decode(Settings, 'Settings') as Spec), properties: { ...mapValues(Request, decode), ...requestFile } },
    values: { ...Values, ...(decode(Constants, 'Constants') as JsonObject) },
  };
}

function decode(text: string, name: string): unknown {
  const value = parseJson(text);
  if (value === undefined) throw new UserError(`${name} is not JSON text; change it in the app, not in the template`);
  return value;
}
