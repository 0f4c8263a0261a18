import { escapeSlots } from '../../core/contracts/slots';
import type { JsonObject } from '../../core/json';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { withModel } from '../../core/request/with-model';
import { adjusted, namedEndpoint } from '../endpoint';
import type { EndpointFlags } from '../options';

interface Target {
  readonly endpoint: EndpointSpec;
  readonly properties: JsonObject;
}

/** Points a spec at the endpoint and model that the flags name. Another host never gets the construct's own key. */
export function withOverrides<Spec extends Target>(spec: Spec, flags: EndpointFlags): Spec {
  return {
    ...spec,
    endpoint: adjusted(namedEndpoint(flags) ?? spec.endpoint, flags),
    properties: withModel(spec.properties, flags.model && escapeSlots(flags.model)),
  };
}
