import { UserError } from '../errors';
import { inFull } from '../json';
import { LIMITS, ROW_TOO_LARGE } from './limits';

// `require` gives the library a file of its own in a handler's bundle.
const { getDocumentProxy }: typeof import('unpdf') = require('unpdf');

const UNMAPPED_FONT =
  'The PDF has text in an East Asian font whose character map it does not hold, so some of it cannot be read. ' +
  'Print it to a new PDF, or send the file itself with {{ path | attach }}.';

/** Pages are separated by a blank line. */
export async function extractText(file: string, bytes: Buffer): Promise<string> {
  let lacksCharacterMap = false;
  // PDF.js asks this for data that it does not ship. Without a character map, it would leave that font's text out.
  class BinaryDataFactory {
    public async fetch({ kind }: { kind: string }): Promise<never> {
      lacksCharacterMap ||= kind === 'cMapUrl';
      throw new Error('not shipped');
    }
  }
  // PDF.js takes over the array that it is given, and would print its warnings to stdout.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0, BinaryDataFactory });
  try {
    if (pdf.numPages > LIMITS.pdfPages) {
      const limit = inFull(LIMITS.pdfPages);
      throw new UserError(`${file} has more than ${limit} pages, which is the limit. Split it.`);
    }
    let text = '';
    for (let number = 1; number <= pdf.numPages; number++) {
      const { items } = await (await pdf.getPage(number)).getTextContent();
      for (const item of items) if ('str' in item) text += item.hasEOL ? `${item.str}\n` : item.str;
      text += '\n\n';
      if (text.length > LIMITS.rowBytes) throw new UserError(ROW_TOO_LARGE);
    }
    if (lacksCharacterMap) throw new UserError(UNMAPPED_FONT);
    return text.trim();
  } finally {
    await pdf.loadingTask.destroy();
  }
}
