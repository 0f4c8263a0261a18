import { hash } from 'node:crypto';
import { isObject } from '../json';
import { baseUrlOf, fixedModelOf } from '../providers/endpoints/endpoint';
import type { EndpointSpec } from '../providers/endpoints/spec';
import type { StoredRequest } from '../request/media';

/** Models write an answer's fields in the order of its schema, so there the order of keys is meaning. */
const ORDERED = new Set(['schema', 'parameters']);

/**
 * Names the answer to a request, as 32 hex digits. This is a stored format: if it changed,
 * every user would pay for every answer again.
 */
export function ledgerKeys(endpoint: EndpointSpec, revision = ''): (request: StoredRequest) => string {
  const scope = JSON.stringify([endpoint.protocol, baseUrlOf(endpoint).href, endpoint.deployment ?? '', revision]);
  const model = fixedModelOf(endpoint);
  return (request) =>
    hash('sha256', scope + canonical(withoutSources(model ? { ...request, model } : request))).slice(0, 32);
}

/** A part holds its file's digest. The places stay in the key, so that no text can pass for a file. */
function withoutSources(request: StoredRequest): object {
  const { attachments } = request;
  return attachments ? { ...request, attachments: attachments.map(({ message, part }) => [message, part]) } : request;
}

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  let fields = '';
  for (const key of Object.keys(value).sort()) {
    if (value[key] === undefined) continue;
    const text = ORDERED.has(key) ? JSON.stringify(value[key]) : canonical(value[key]);
    fields += `${fields && ','}${JSON.stringify(key)}:${text}`;
  }
  return `{${fields}}`;
}
