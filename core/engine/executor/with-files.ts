import { hash } from 'node:crypto';
import type { AttachmentReader } from '../../datasets/attached-files';
import { UserError } from '../../errors';
import type { Failure } from '../../providers/replies/failures';
import { base64Of, mediaPart, type StoredRequest } from '../../request/media';
import type { Part } from '../../request/parts';
import type { ChatRequest, Message } from '../../request/schema';

export const FILE_CHANGED: Failure = {
  code: 'bad_request',
  summary: 'An attached file has changed or gone since the rows were checked; a new run reads it afresh',
};

/**
 * The request as it is sent, with each file's content in the place of its digest. Undefined if a file is no longer
 * the one that the request's key names. It throws only what may pass, such as an outage of S3.
 */
export async function withFiles(
  { attachments = [], ...request }: StoredRequest,
  read: AttachmentReader | undefined,
): Promise<ChatRequest | undefined> {
  const messages = [...request.messages];
  for (const reference of attachments) {
    const base64 = reference.data ?? (await readUnchanged(read, reference.path as string, reference.digest));
    if (base64 === undefined) return undefined;
    const message = messages[reference.message] as Message;
    const content = [...(message.content as Part[])];
    content[reference.part] = { ...content[reference.part], ...mediaPart(reference, base64) };
    messages[reference.message] = { ...message, content } as Message;
  }
  return { ...request, messages };
}

async function readUnchanged(
  read: AttachmentReader | undefined,
  path: string,
  digest: string,
): Promise<string | undefined> {
  const bytes = await read?.(path).catch((error) => {
    if (!(error instanceof UserError)) throw error;
  });
  return bytes && hash('sha256', bytes) === digest ? base64Of(bytes) : undefined;
}
