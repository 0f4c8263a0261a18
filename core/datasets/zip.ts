import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { UserError } from '../errors';
import { inFull } from '../json';
import { sizeInWords } from './limits';

const MOST_ENTRIES = 10_000;

/** Office's XML shrinks to about a tenth. A large part that shrank far more is filler, and slow to read. */
const RATIO = { most: 100, fromBytes: 32 * 2 ** 20 };

const OLD_OFFICE_SIGNATURE = 'd0cf11e0';

/** The zipped parts of a workbook or Word file. The library refuses a part that outgrows its stated size. */
export class OfficeZip {
  public static async open(file: string, bytes: Buffer): Promise<OfficeZip> {
    if (bytes.toString('hex', 0, 4) === OLD_OFFICE_SIGNATURE)
      throw new UserError(
        `${file} has a password or is in an old format. Save it as .xlsx or .docx, with no password.`,
      );
    const zip = await fromBufferPromise(bytes);
    if (zip.entryCount > MOST_ENTRIES) throw new Error(`it has over ${inFull(MOST_ENTRIES)} parts`);
    const entries = new Map<string, Entry>();
    for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
    return new OfficeZip(file, zip, entries);
  }

  private constructor(
    private readonly file: string,
    private readonly zip: ZipFile,
    private readonly entries: Map<string, Entry>,
  ) {}

  public has(part: string): boolean {
    return this.entries.has(part.toLowerCase());
  }

  /** The part's text, in chunks. */
  public async *read(part: string, mostBytes: number): AsyncGenerator<string> {
    const entry = this.entries.get(part.toLowerCase());
    if (!entry) throw new Error(`it has no ${part}`);
    const size = entry.uncompressedSize;
    if (size > mostBytes) throw this.tooLarge(part, sizeInWords(mostBytes));
    if (size > Math.max(RATIO.fromBytes, RATIO.most * entry.compressedSize))
      throw this.tooLarge(part, `${RATIO.most} times its size`);
    const decoder = new TextDecoder('utf-8', { fatal: true });
    for await (const chunk of await this.zip.openReadStreamPromise(entry))
      yield decoder.decode(chunk, { stream: true });
  }

  private tooLarge(part: string, limit: string): UserError {
    return new UserError(
      `${this.file}: ${part} unzips to more than ${limit}, which is the limit. Split the file, or save it as CSV or text.`,
    );
  }
}
