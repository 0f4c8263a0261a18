import type { EndpointSpec, ProtocolName } from '../endpoints/spec';
import type { Protocol } from './protocol';

const ADAPTERS: Record<ProtocolName, () => Promise<new (endpoint: EndpointSpec) => Protocol>> = {
  chat: async () => (await import('./chat')).ChatProtocol,
  responses: async () => (await import('./responses')).ResponsesProtocol,
  converse: async () => (await import('./converse')).ConverseProtocol,
};

/** Loads only the adapter that the endpoint needs. */
export async function protocolFor(endpoint: EndpointSpec): Promise<Protocol> {
  const Adapter = await ADAPTERS[endpoint.protocol]();
  return new Adapter(endpoint);
}
