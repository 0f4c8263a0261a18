import { escapeSlots } from '../../core/contracts/slots';
import { adjusted, namedEndpoint } from '../../core/engine/local/endpoint';
import type { JsonObject } from '../../core/json';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { withModel } from '../../core/request/with-model';
import { endpointSettingsOf } from '../endpoint';
import type { EndpointFlags } from '../options';

interface Target {
  readonly endpoint: EndpointSpec;
  readonly properties: JsonObject;
}

/** Points a spec at the endpoint and model that the flags name. Another host never gets the construct's own key. */
export function withOverrides<Spec extends Target>(spec: Spec, flags: EndpointFlags): Spec {
  const settings = endpointSettingsOf(flags);
  return {
    ...spec,
    endpoint: adjusted(namedEndpoint(settings) ?? spec.endpoint, settings),
    properties: withModel(spec.properties, flags.model && escapeSlots(flags.model)),
  };
}
