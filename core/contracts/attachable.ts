import { UserError } from '../errors';
import { serverOf } from '../providers/endpoints/endpoint';
import { serverAt } from '../providers/endpoints/servers';
import type { EndpointSpec, ServerName } from '../providers/endpoints/spec';
import type { Part } from '../request/parts';

const KINDS = { file: 'PDF', input_audio: 'audio', link: 'image by its URL' };
/** What a server's Chat Completions API refuses or, worse, ignores. What a protocol lacks is in its own rules. */
const NOT_TAKEN: Partial<Record<ServerName, (keyof typeof KINDS)[]>> = {
  anthropic: ['file', 'input_audio'],
  gemini: ['file'],
  ollama: ['file', 'input_audio', 'link'],
  vllm: ['file'],
  'llama.cpp': ['file'],
};
const CONVERSE_IMAGE_BYTES = 3.75 * 2 ** 20;

/** Throws unless the endpoint takes this attachment. `size` is undefined for a URL. */
export function checkAttachable(endpoint: EndpointSpec, { type }: Part, size: number | undefined): void {
  const { label } = serverOf(endpoint);
  const notTaken = NOT_TAKEN[endpoint.server ?? serverAt(endpoint.baseUrl)];
  const kind = notTaken?.find((each) => each === (size === undefined ? 'link' : type));
  if (kind) throw new UserError(`${label} takes no ${KINDS[kind]}. Send something else, or use another endpoint.`);
  if (endpoint.protocol === 'converse' && type === 'image_url' && (size ?? 0) > CONVERSE_IMAGE_BYTES)
    throw new UserError(`${label} takes images of up to 3.75 MB. Shrink the image.`);
}
