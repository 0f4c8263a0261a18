import { readFileSync, statSync } from 'node:fs';
import { base64Of, checkAttachmentSize, mediaOf, mediaPart } from '../core/request/media';

/** Files in a message. For a file that differs from row to row, a job's template has the filter `attach`. */
export class Attachment {
  /**
   * A local image, PDF or audio file of up to 20 MB, as one of the parts in a user message's `content`.
   *
   * It is read at synth. A changed file is asked about again, and a moved one is not.
   */
  public static fromFile(path: string): Record<string, any> {
    checkAttachmentSize(path, statSync(path).size);
    const bytes = readFileSync(path);
    return mediaPart(mediaOf(path, bytes), base64Of(bytes));
  }

  private constructor() {}
}
