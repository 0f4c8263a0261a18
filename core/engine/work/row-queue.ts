import type { OpenRow } from '../../storage/lines';

const CHUNKS_AHEAD = 2;
const CHUNKS_AHEAD_FOR_PROBES = 8;

/** A lane's open rows in order, read a chunk ahead. */
export class RowQueue {
  /** Each chunk's rows in reverse, so that taking one is a pop. */
  private readonly loaded: OpenRow[][] = [];
  /** For each chunk that has been read, how many of its rows are unfinished. */
  private readonly unfinished = new Map<number, number>();
  private isReading = false;

  public constructor(
    private nextChunk: number,
    private readonly chunks: number,
    private readonly read: (chunk: number) => Promise<OpenRow[]>,
    /** Told when rows have arrived, or could not be read. */
    private readonly onRead: (error?: unknown) => void,
  ) {
    this.readAhead();
  }

  public get isDone(): boolean {
    return this.unfinished.size === 0 && this.nextChunk >= this.chunks;
  }

  /** Whether every row has been taken. */
  public get isEmpty(): boolean {
    return this.loaded.length === 0 && this.nextChunk >= this.chunks;
  }

  /** Where to go on from, once every row finished so far is stored. */
  public get firstOpenChunk(): number {
    return Math.min(this.nextChunk, ...this.unfinished.keys());
  }

  public take(): OpenRow | undefined {
    const row = this.loaded[0]?.pop();
    if (this.loaded[0]?.length === 0) {
      this.loaded.shift();
      this.readAhead();
    }
    return row;
  }

  /** The last row of the furthest chunk that it may read. Undefined until that is read. */
  public takeFarAhead(): OpenRow | undefined {
    this.readAhead(CHUNKS_AHEAD_FOR_PROBES);
    if (this.isReading) return undefined;
    const row = this.loaded.at(-1)?.shift();
    if (this.loaded.at(-1)?.length === 0) this.loaded.pop();
    return row;
  }

  public finish({ chunk }: OpenRow): void {
    const left = (this.unfinished.get(chunk) ?? 0) - 1;
    if (left > 0) this.unfinished.set(chunk, left);
    else this.unfinished.delete(chunk);
  }

  private readAhead(chunks = CHUNKS_AHEAD): void {
    if (this.isReading || this.loaded.length >= chunks || this.nextChunk >= this.chunks) return;
    this.isReading = true;
    this.read(this.nextChunk).then((rows) => {
      if (rows.length > 0) {
        this.unfinished.set(this.nextChunk, rows.length);
        this.loaded.push(rows.reverse());
      }
      this.nextChunk++;
      this.isReading = false;
      this.readAhead();
      this.onRead();
    }, this.onRead);
  }
}
