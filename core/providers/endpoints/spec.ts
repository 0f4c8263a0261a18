export type ServerName =
  | 'openai'
  | 'azure'
  | 'bedrock'
  | 'sap'
  | 'sap-converse'
  | 'sap-mistral'
  | 'anthropic'
  | 'gemini'
  | 'mistral'
  | 'openrouter'
  | 'ollama'
  | 'vllm'
  | 'llama.cpp'
  | 'generic';

/** Where a secret's value is found. `variable` names an environment variable, and is for the command line. */
export type SecretReference = { readonly id: string; readonly field?: string } | { readonly variable: string };

export type ProtocolName = 'chat' | 'responses' | 'converse';

export interface EntraSpec {
  readonly tenantId: string;
  readonly clientId: string;
  readonly clientSecret: SecretReference;
  readonly scope?: string;
  readonly authorityHost?: string;
}

/** An endpoint as plain data, as it travels in templates and specs. It holds no secret. */
export interface EndpointSpec {
  readonly protocol: ProtocolName;
  /** As the user gave it; `baseUrlOf` normalizes it. */
  readonly baseUrl: string;
  /** Recognised from `baseUrl` where absent. */
  readonly server?: ServerName;
  /** What else decides the answer: Azure's or SAP's deployment, or Bedrock's guardrail as `ID:VERSION`. */
  readonly deployment?: string;
  readonly apiVersion?: string;
  /** Bedrock's Region; where absent, the one that the code runs in. */
  readonly region?: string;

  readonly apiKey?: SecretReference;
  readonly entra?: EntraSpec;
  /** SAP's service key. */
  readonly serviceKey?: SecretReference;
  /** An IAM role to call Bedrock as. */
  readonly role?: { readonly arn: string; readonly externalId?: string };

  readonly headers?: Record<string, string>;
  readonly secretHeaders?: Record<string, SecretReference>;
  /** `credentials` holds `user:password`. */
  readonly proxy?: { readonly url: string; readonly credentials?: SecretReference };
  /** PEM certificates to trust besides the usual ones. */
  readonly caBundle?: string;
  readonly allowInsecureHttp?: boolean;
}

export function secretsOf({ apiKey, entra, serviceKey, secretHeaders = {}, proxy }: EndpointSpec): SecretReference[] {
  const all = [apiKey, entra?.clientSecret, serviceKey, proxy?.credentials, ...Object.values(secretHeaders)];
  return all.filter((secret) => secret !== undefined);
}
