import { UserError } from '../../errors';

const BYTES_AS_TEXT = 'a value holds bytes that are not text; to send it as a file, write {{ name | attach }}';

/**
 * Stands among a message's parts where `attach` was used, until the engine puts the file there.
 * Recognise it with `instanceof` only: a row's JSON can imitate its fields, but not its class.
 */
export class AttachmentPart {
  public readonly type = 'attachment';

  public constructor(
    /** A path or URL as the row gave it, not yet checked, or the file's content. */
    public readonly source: string | Uint8Array,
    /** The file's name, where the row has one beside its content. */
    public readonly name?: string,
  ) {}

  public toString(): never {
    throw new UserError('an attachment cannot become text, so take attach out of {% capture %}');
  }
}

/** A binary value in a row. It is base64 in JSON, and never text in a prompt. */
export class Bytes extends Uint8Array {
  public toJSON(): string {
    return Buffer.from(this.buffer, this.byteOffset, this.length).toString('base64');
  }

  public override toString(): never {
    throw new UserError(BYTES_AS_TEXT);
  }
}

/** A replacer for `JSON.stringify`. */
export function refuseBytes(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (this[key] instanceof Uint8Array) throw new UserError(BYTES_AS_TEXT);
  return value;
}

/** Takes a path or URL, bytes, `{ bytes, path }` as Hugging Face stores a file, or a list of these. */
export function attachmentsOf(value: unknown): AttachmentPart[] {
  return [value].flat().map((file) => {
    const { bytes, path } = Object(file);
    if (bytes instanceof Uint8Array) return new AttachmentPart(bytes, typeof path === 'string' ? path : undefined);
    // With content of another kind, the path is only a name.
    const source = bytes ? undefined : (path ?? file);
    if (source instanceof Uint8Array || (typeof source === 'string' && source.trim() !== ''))
      return new AttachmentPart(source);
    throw new UserError('attach needs a path, a URL or bytes; where a row may have none, put it inside {% if name %}');
  });
}
