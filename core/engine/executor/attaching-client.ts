import type { AttachmentReader } from '../../datasets/attached-files';
import type { Outcome } from '../../providers/client';
import type { AnswerOptions } from '../../providers/replies/check-answer';
import type { ChatRequest } from '../../request/schema';
import type { Client } from './ports';
import { FILE_CHANGED, withFiles } from './with-files';

/** Reads a request's files for each try, so that only the calls in flight hold any. */
export function attachingClient(client: Client, read: AttachmentReader): Client {
  const callWithFiles = async (stored: ChatRequest, options?: AnswerOptions): Promise<Outcome> => {
    let request: ChatRequest | undefined;
    try {
      request = await withFiles(stored, read);
    } catch (error) {
      const summary = `An attached file cannot be read just now (${(error as Error).name}); try again`;
      return { headers: {}, failure: { code: 'server_error', summary } };
    }
    return request ? client.call(request, options) : { headers: {}, failure: FILE_CHANGED };
  };
  return {
    call: (request, options) =>
      'attachments' in request ? callWithFiles(request, options) : client.call(request, options),
    close: () => client.close(),
    get replyBytes() {
      return client.replyBytes;
    },
  };
}
