import { UserError } from '../errors';
import { type SpellOption, spellPlainly } from './options';

export interface EncodingOptions {
  readonly encoding?: string;
  readonly spellOption?: SpellOption;
}

/** How much of a file `utf8Converter` needs to see. */
export const SIGNATURE_BYTES = 4;

const NOT_TEXT: Record<string, string> = {
  '504b0304':
    'It is a workbook, an Office document or a zip archive. Name it .xlsx or .docx if it is one, or unzip it.',
  d0cf11e0: 'It is an old or password-protected Office file. Save it as .xlsx or .docx, with no password.',
  '1f8b': 'It is gzipped. Add .gz to its name, or unzip it first, as with gunzip.',
  '25504446': 'It is a PDF. Name it .pdf, and read it as a document.',
  fffe0000: 'It is UTF-32. Save it as UTF-8.',
};
const ENCODING_OF_MARK = { fffe: 'utf-16le', feff: 'utf-16be', efbbbf: 'utf-8' };

/** Given a file's first bytes, returns what converts each of its chunks to UTF-8. No chunk means the end. */
export function utf8Converter(file: string, head: Buffer, options: EncodingOptions): (chunk?: Buffer) => Buffer {
  const signature = head.toString('hex', 0, SIGNATURE_BYTES);
  const bySignature = (table: Record<string, string>): string | undefined =>
    Object.entries(table).find(([start]) => signature.startsWith(start))?.[1];
  const refusal = bySignature(NOT_TEXT);
  if (refusal) throw new UserError(`${file} cannot be read as text. ${refusal}`);
  const decoder = new TextDecoder(bySignature(ENCODING_OF_MARK) ?? options.encoding, { fatal: true });
  if (!decoder.encoding.startsWith('utf-16') && head.subarray(0, SIGNATURE_BYTES).includes(0)) {
    const option = (options.spellOption ?? spellPlainly)('encoding', 'utf-16le');
    throw new UserError(`${file} is binary, or UTF-16 with no byte-order mark. If it is text, try ${option}.`);
  }
  if (decoder.encoding === 'utf-8') {
    // It is checked row by row, so that a bad byte costs only its own.
    let markLength = signature.startsWith('efbbbf') ? 3 : 0;
    return (chunk = Buffer.alloc(0)) => {
      const text = chunk.subarray(markLength);
      markLength = 0;
      return text;
    };
  }
  return (chunk) => {
    try {
      // Without `stream`, some versions of Node take windows-1252 for Latin-1, which has no euro sign or curly quotes.
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch (cause) {
      const message = `${file} is cut short or is not valid ${decoder.encoding}. Check its encoding, or save it as UTF-8.`;
      throw new UserError(message, { cause });
    }
  };
}
