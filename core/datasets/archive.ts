import { PassThrough, type Readable } from 'node:stream';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { ZipFile as ZipWriter } from 'yazl';
import { messageOf, UserError } from '../errors';
import { inFull } from '../json';
import { isClutter, tableFormatOf } from './formats';
import { sizeInWords } from './limits';
import type { SourceFile } from './rows';

export const ARTIFACT_LIMITS = {
  /** As stored. It is held in memory, so nothing of it touches a disk. */
  bytes: 256 * 2 ** 20,
  entries: 200_000,
  /** Unpacked. */
  datasetBytes: 2 ** 30,
  datasetFiles: 10_000,
} as const;

const UNIX_TYPE_MASK = 0o170000;
const UNIX_LINK = 0o120000;

/** An input artifact. The library refuses names that lead outside it, and entries that outgrow their stated size. */
export class Archive {
  public static async open(name: string, bytes: Buffer): Promise<Archive> {
    try {
      const zip = await fromBufferPromise(bytes);
      if (zip.entryCount > ARTIFACT_LIMITS.entries)
        throw new Error(`it has over ${inFull(ARTIFACT_LIMITS.entries)} entries`);
      const entries = new Map<string, Entry>();
      for await (const entry of zip.eachEntry()) {
        if (isFile(entry)) entries.set(entry.fileName.replace(/(?<=^|\/)\.?\//g, ''), entry);
      }
      return new Archive(name, zip, entries);
    } catch (error) {
      throw unreadable(name, error);
    }
  }

  private constructor(
    private readonly name: string,
    private readonly zip: ZipFile,
    private readonly entries: Map<string, Entry>,
  ) {}

  public file(path: string, name = path): SourceFile {
    const entry = this.entries.get(path);
    if (!entry) throw this.missing(`file ${path}`);
    return { name, size: entry.uncompressedSize, stream: () => this.unpack(entry) };
  }

  /** A file under its own name, or a folder's files under their paths in it. */
  public dataset(path: string): SourceFile[] {
    const start = path.lastIndexOf('/') + 1;
    const paths = path.endsWith('/')
      ? [...this.entries.keys()].filter(
          (each) => each.startsWith(path) && (!isClutter(each.slice(start)) || tableFormatOf(each.slice(start))),
        )
      : [path];
    if (paths.length === 0) throw this.missing(`files in ${path}`);
    const files = paths.map((each) => this.file(each, each.slice(start)));
    const { datasetBytes, datasetFiles } = ARTIFACT_LIMITS;
    if (files.length <= datasetFiles && files.reduce((sum, { size }) => sum + size, 0) <= datasetBytes) return files;
    throw new UserError(
      `${path} in the artifact ${this.name} is over ${sizeInWords(datasetBytes)} or ` +
        `${inFull(datasetFiles)} files; put it in S3 and use Dataset.fromBucket`,
    );
  }

  private async *unpack(entry: Entry): AsyncGenerator<Buffer> {
    try {
      yield* await this.zip.openReadStreamPromise(entry);
    } catch (error) {
      throw unreadable(this.name, error);
    }
  }

  private missing(what: string): UserError {
    return new UserError(
      `The artifact ${this.name} has no ${what}; give a path from the artifact's root, and end a folder's in a slash`,
    );
  }
}

/** A ZIP of these files, each opened only when its turn comes. */
export function zipped(files: { name: string; open(): Promise<Readable> }[]): Readable {
  const zip = new ZipWriter();
  const output = zip.outputStream.pipe(new PassThrough());
  const fail = (error: Error): unknown => output.destroy(error);
  for (const { name, open } of files) {
    zip.addReadStreamLazy(name, (add) => open().then((stream) => add(null, stream.on('error', fail)), fail));
  }
  zip.end();
  return output;
}

/** A symbolic link's content is only the path that it points to. */
function isFile({ fileName, externalFileAttributes }: Entry): boolean {
  return !fileName.endsWith('/') && ((externalFileAttributes >>> 16) & UNIX_TYPE_MASK) !== UNIX_LINK;
}

function unreadable(name: string, error: unknown): UserError {
  return new UserError(
    `The artifact ${name} cannot be read as a ZIP file (${messageOf(error)}); build one that holds just the files that the job needs`,
  );
}
