import type { JsonObject } from '../../json';
import { type CheckedProperties, type CheckOptions, checkProperties } from '../../request/check';
import { fold } from '../../request/spelling';
import { fixedModelOf, rulesOf } from './endpoint';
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
