import { isObject, type JsonObject } from '../../json';
import { type CheckedProperties, type CheckOptions, checkProperties } from '../../request/check';
import { isPropertyName, isUnset } from '../../request/respell';
import { fold } from '../../request/spelling';
import { fixedModelOf, rulesOf, serverOf } from './endpoint';
import type { EndpointSpec } from './spec';

/** `checkProperties` for one endpoint: under its rules, and with `Model` optional where its deployment picks one. */
export function checkRequest(
  endpoint: EndpointSpec,
  properties: JsonObject,
  { defaults, deferred }: Omit<CheckOptions, 'rules'> = {},
): CheckedProperties {
  const model = fixedModelOf(endpoint);
  const usesDeployment = model && !Object.keys(defaults ?? {}).some((key) => fold(key) === 'model');
  const rules = rulesOf(endpoint);
  return checkProperties(properties, { rules, defaults: usesDeployment ? { model, ...defaults } : defaults, deferred });
}

/** `checkRequest` for a body that was written for the wire, where a server's own parameters stand beside the others. */
export function checkWireRequest(endpoint: EndpointSpec, body: JsonObject): CheckedProperties {
  const own = serverOf(endpoint).hasNoOwnParameters
    ? []
    : Object.keys(body).filter((key) => !isPropertyName(key) && !isUnset(body[key]));
  if (own.length === 0) return checkRequest(endpoint, body);
  const known = { ...body };
  const extra = isObject(body.extra_body) ? { ...body.extra_body } : {};
  for (const key of own) {
    extra[key] = body[key];
    delete known[key];
  }
  const { request, warnings } = checkRequest(endpoint, { ...known, extra_body: extra });
  return {
    request,
    warnings: [...warnings, ...own.map((key) => `${key} is not a known property, and is sent unchecked`)],
  };
}
