import type { EndpointSpec, SecretReference } from './spec';

/** Stands for the address in the service key, so that an answer is found in the ledger with no secret read. */
const SAP_ORIGIN = 'https://sap-ai-core.invalid';
const DEFAULT_API_VERSION = '2024-10-21';

export interface SapDeployment {
  readonly server: 'sap' | 'sap-converse' | 'sap-mistral';
  readonly serviceKey: SecretReference;
  readonly deploymentId: string;
  readonly resourceGroup?: string;
  readonly apiVersion?: string;
}

export function sapEndpoint({ server, serviceKey, deploymentId, ...options }: SapDeployment): EndpointSpec {
  const apiVersion = options.apiVersion ?? (server === 'sap' ? DEFAULT_API_VERSION : undefined);
  return {
    protocol: server === 'sap-converse' ? 'converse' : 'chat',
    server,
    baseUrl: `${SAP_ORIGIN}/v2/inference/deployments/${deploymentId}${apiVersion ? `?api-version=${apiVersion}` : ''}`,
    deployment: deploymentId,
    serviceKey,
    headers: { 'ai-resource-group': options.resourceGroup ?? 'default' },
  };
}
