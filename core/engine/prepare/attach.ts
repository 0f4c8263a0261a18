import { checkAttachable } from '../../contracts/attachable';
import type { RunSpec } from '../../contracts/run';
import type { AttachmentReader } from '../../datasets/attached-files';
import { UserError } from '../../errors';
import { type AttachmentReference, base64Of, type Media, mediaOf, mediaPart } from '../../request/media';
import type { Part } from '../../request/parts';
import { AttachmentPart } from '../../request/templates/attachments';

const MAX_REQUEST_BYTES = 32 * 2 ** 20;
const REMEMBERED_FILES = 1000;
const DATA_URL = /^data:[^,]*;base64,/i;

type Found = Omit<AttachmentReference, 'message' | 'part'>;

/** Puts references in the place of a template's attachments. It reads each file for its digest, and keeps none. */
export class Attacher {
  /** A logo or a guide may be in every row. */
  private readonly known = new Map<string, Promise<Media>>();

  public constructor(
    private readonly spec: RunSpec,
    private readonly read: AttachmentReader | undefined,
  ) {}

  /** Leaves the rendered messages as they are, since rows share their constant parts. */
  public async resolve(rendered: unknown): Promise<{ messages: unknown; attachments: AttachmentReference[] }> {
    const attachments: AttachmentReference[] = [];
    const messages = [...(rendered as { content?: unknown }[])];
    for (const [message, { content }] of messages.entries()) {
      if (!Array.isArray(content)) continue;
      const parts = [...content];
      for (const [part, given] of parts.entries()) {
        if (!(given instanceof AttachmentPart)) continue;
        const { type: _, source, name, ...cacheHints } = given;
        const found = await this.find(source, name);
        const made = found ? mediaPart(found, found.digest) : linkedImage(source as string);
        for (const { endpoint } of [this.spec, ...(this.spec.fallbacks ?? []), this.spec.savings?.cheaper ?? this.spec])
          if (endpoint) checkAttachable(endpoint, made, found?.size);
        parts[part] = { ...made, ...cacheHints };
        if (found) attachments.push({ ...found, message, part });
        checkTotalSize(attachments);
      }
      messages[message] = { ...messages[message], content: parts };
    }
    return { messages, attachments };
  }

  /** Undefined for a URL, which is passed on. */
  private async find(source: string | Uint8Array, name = 'The attachment'): Promise<Found | undefined> {
    if (typeof source !== 'string') return { ...mediaOf(name, source), data: base64Of(source) };
    const path = source.trim();
    if (DATA_URL.test(path)) return this.find(Buffer.from(path.replace(DATA_URL, ''), 'base64'));
    if (/^(?!s3:)[a-z][a-z\d+.-]+:\/\//i.test(path)) return undefined;
    if (!this.read) {
      throw new UserError(
        `${path} cannot be attached, as the job has no dataset for it to be beside. Give an https URL, or use Attachment.fromFile.`,
      );
    }
    if (this.known.size >= REMEMBERED_FILES) this.known.clear();
    const media = this.known.get(path) ?? this.read(path).then((bytes) => mediaOf(path, bytes));
    this.known.set(path, media);
    return { ...(await media), path };
  }
}

function linkedImage(source: string): Part {
  const url = source.trim();
  if (!/^https:/i.test(url) || !URL.canParse(url))
    throw new UserError('Only an https URL can be attached. Give one, or a path beside the dataset.');
  if (/\.(pdf|wav|mp3)$/i.test(new URL(url).pathname))
    throw new UserError('Only an image can be attached by its URL. Put the PDF or audio file beside the dataset.');
  return { type: 'image_url', image_url: { url } };
}

function checkTotalSize(attachments: AttachmentReference[]): void {
  if (attachments.reduce((sum, { size }) => sum + size, 0) <= MAX_REQUEST_BYTES) return;
  throw new UserError(
    `The row's attachments come to more than ${MAX_REQUEST_BYTES / 2 ** 20} MB, which is the limit. Split the row.`,
  );
}
