import { hash } from 'node:crypto';
import { UserError } from '../errors';
import type { Part } from './parts';
import type { ChatRequest } from './schema';

export const MAX_ATTACHMENT_BYTES = 20 * 2 ** 20;

/** How each kind of file begins. An extension may be wrong or missing, and bytes in Parquet have none. */
const SIGNATURES = {
  'image/png': /^89504e47/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^47494638/,
  'image/webp': /^52494646.{8}57454250/,
  'application/pdf': /^255044462d/,
  'audio/wav': /^52494646.{8}57415645/,
  'audio/mp3': /^(494433|ff[ef][23ab])/,
};

/** A file that a model can be sent, as known by its content. */
export interface Media {
  readonly type: keyof typeof SIGNATURES;
  /** SHA-256, in hex. */
  readonly digest: string;
  readonly size: number;
}

/** A part whose data is only the file's digest, until the request is sent. */
export interface AttachmentReference extends Media {
  readonly message: number;
  readonly part: number;
  /** As the row gave it. */
  readonly path?: string;
  /** In base64, where the row held the file itself. */
  readonly data?: string;
}

/** The schema refuses the property `attachments`, so only the engine can set it. */
export type StoredRequest = ChatRequest & { readonly attachments?: AttachmentReference[] };

export function checkAttachmentSize(name: string, size: number): void {
  if (size > MAX_ATTACHMENT_BYTES)
    throw new UserError(
      `${name} is larger than ${MAX_ATTACHMENT_BYTES / 2 ** 20} MB, the limit for an attachment. Shrink or split it.`,
    );
}

export function mediaOf(name: string, bytes: Uint8Array): Media {
  checkAttachmentSize(name, bytes.length);
  const start = Buffer.from(bytes.subarray(0, 12)).toString('hex');
  const type = (Object.keys(SIGNATURES) as Media['type'][]).find((each) => SIGNATURES[each].test(start));
  if (type) return { type, digest: hash('sha256', bytes), size: bytes.length };
  throw new UserError(
    `${name} is not a PNG, JPEG, GIF, WebP, PDF, WAV or MP3 file. Convert it, or send its text instead.`,
  );
}

export function mediaPart({ type, digest }: Media, base64: string): Part {
  if (type === 'audio/wav' || type === 'audio/mp3')
    return { type: 'input_audio', input_audio: { data: base64, format: type === 'audio/wav' ? 'wav' : 'mp3' } };
  const url = `data:${type};base64,${base64}`;
  if (type !== 'application/pdf') return { type: 'image_url', image_url: { url } };
  // Servers demand a name. The file's own would make a renamed file a new request.
  return { type: 'file', file: { filename: `document-${digest.slice(0, 8)}.pdf`, file_data: url } };
}

export function base64Of(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
}

/** What a request's attachments add to its JSON when it is sent. */
export function attachedBytes({ attachments }: StoredRequest): number {
  return attachments?.reduce((sum, { size }) => sum + 4 * Math.ceil(size / 3), 0) ?? 0;
}
