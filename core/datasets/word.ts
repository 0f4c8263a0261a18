import { text } from 'node:stream/consumers';
import { LIMITS } from './limits';
import { OfficeZip } from './zip';

// `require` gives the library a file of its own in a handler's bundle.
const mammoth: typeof import('mammoth') = require('mammoth');

/** Paragraphs and table cells are separated by a blank line. */
export async function extractText(file: string, bytes: Buffer): Promise<string> {
  const zip = await OfficeZip.open(file, bytes);
  // mammoth's own unzipping has no limits. Its types leave out this way to supply the parts.
  const parts = {
    exists: (part: string) => zip.has(part),
    read: async (part: string) => withBreaksAsText(await text(zip.read(part, LIMITS.wordXmlBytes))),
  };
  return (await mammoth.extractRawText({ file: parts } as never)).value.trim();
}

/** mammoth's plain text leaves line breaks out, which would join the words around them. */
function withBreaksAsText(xml: string): string {
  return xml.replace(/<w:(br|cr)\b[^<>]*(\/>|><\/w:\1>)/g, '<w:t>\n</w:t>');
}
