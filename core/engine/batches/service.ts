import type { SecretReader } from '../../providers/auth/ports';
import type { BatchService } from '../../providers/batch-apis/service';
import { Connection } from '../../providers/connection';
import type { BatchApiSpec } from '../../providers/endpoints/batch-api';
import { serverOf } from '../../providers/endpoints/endpoint';
import type { EndpointSpec } from '../../providers/endpoints/spec';

const TRANSFER_TIMEOUT_MS = 300_000;

export function batchConnection(endpoint: EndpointSpec, readSecret: SecretReader): Connection {
  return new Connection(endpoint, { readSecret, timeoutMs: TRANSFER_TIMEOUT_MS, takesFiles: true });
}

/** Loads only the service that the endpoint needs. */
export async function batchServiceFor(
  endpoint: EndpointSpec,
  spec: BatchApiSpec,
  connection: Connection,
): Promise<BatchService> {
  if (serverOf(endpoint).batchApi === 'bedrock')
    return new (await import('../../aws/bedrock-batches')).BedrockBatches(endpoint, spec, connection);
  return new (await import('../../providers/batch-apis/openai')).OpenAiBatches(endpoint, spec, connection);
}
