import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import type { ChunkFolder } from './layout';
import { LineBuffer } from './lines';
import { type RunFiles, STORE_CONCURRENCY } from './run-files';

/** Gathers a run's new lines, and appends them to their chunks as parts. */
export class Journal {
  /** Of the lines that are not stored yet. */
  public bytes = 0;
  /** Lines by the folder that they belong in. */
  private readonly lines = new Map<string, LineBuffer>();
  /** Parts by key. One whose write failed keeps its key, so writing it again cannot double it. */
  private readonly unwritten = new Map<string, Buffer>();
  private lastPartTime = 0;

  public constructor(private readonly run: RunFiles) {}

  public append(folder: ChunkFolder, chunk: number, line: string): void {
    const prefix = this.run.keys.chunk(folder, chunk, '');
    const lines = this.lines.get(prefix) ?? new LineBuffer();
    this.lines.set(prefix, lines);
    lines.append(line);
    this.bytes += line.length;
  }

  /** Stores everything that was gathered before this call. By default, parts are named so as to list in order. */
  public async flush(name = this.nextPartName()): Promise<void> {
    for (const [prefix, lines] of this.lines) this.unwritten.set(prefix + name, lines.content);
    this.lines.clear();
    this.bytes = 0;
    const write = async ([key, body]: [string, Buffer]): Promise<void> => {
      await this.run.store.write(key, body);
      this.unwritten.delete(key);
    };
    await pMap([...this.unwritten], write, { concurrency: STORE_CONCURRENCY });
  }

  private nextPartName(): string {
    this.lastPartTime = Math.max(Date.now(), this.lastPartTime + 1);
    return `${this.lastPartTime}-${randomBytes(4).toString('hex')}`;
  }
}
