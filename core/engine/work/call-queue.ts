import type { LaneRecord } from '../../storage/records/round';
import type { Call, OpenRow } from './open-rows';

type Position = Pick<LaneRecord, 'chunk' | 'tries'>;

export interface RowSource {
  readonly chunks: number;
  read(chunk: number): Promise<OpenRow[]>;
  toCall(row: OpenRow): Call;
  /** Told when rows have arrived, or could not be read. */
  onRead(error?: unknown): void;
}

/** A lane's calls in the order to send them: retries that are due, then new rows, read a chunk ahead. */
export class CallQueue {
  /** By due time. */
  private readonly retries: { readonly call: Call; readonly due: number }[] = [];
  /** Each chunk's rows in reverse, so that taking one is a pop. */
  private readonly loaded: OpenRow[][] = [];
  /** For each chunk that has been read, how many of its rows are unfinished. */
  private readonly unfinished = new Map<number, number>();
  private readonly tries: Map<string, number>;
  private nextChunk: number;
  private isReading = false;
  private upcoming?: Call;

  public constructor(
    private readonly source: RowSource,
    start: Position,
  ) {
    this.nextChunk = start.chunk;
    this.tries = new Map(Object.entries(start.tries));
    this.readAhead();
  }

  public get isEmpty(): boolean {
    return this.unfinished.size === 0 && this.nextChunk >= this.source.chunks;
  }

  /** When the first waiting retry is due. */
  public get nextDue(): number {
    return this.retries[0]?.due ?? Number.POSITIVE_INFINITY;
  }

  /** Where to go on from, once every row finished so far is stored. */
  public get position(): Position {
    return { chunk: Math.min(this.nextChunk, ...this.unfinished.keys()), tries: Object.fromEntries(this.tries) };
  }

  public peek(now: number, retriesOnly: boolean): Call | undefined {
    if (this.nextDue <= now) return this.retries[0]?.call;
    if (retriesOnly) return undefined;
    this.upcoming ??= this.nextNew();
    return this.upcoming;
  }

  /** Removes the call that `peek` gave. */
  public take(call: Call): void {
    if (call === this.upcoming) this.upcoming = undefined;
    else this.retries.shift();
  }

  public retry(call: Call, due: number): void {
    if (call.tries > 0) this.tries.set(nameOf(call), call.tries);
    this.retries.splice(this.retries.findLastIndex((waiting) => waiting.due <= due) + 1, 0, { call, due });
  }

  public finish(call: Call): void {
    if (call.tries > 0) this.tries.delete(nameOf(call));
    const left = (this.unfinished.get(call.chunk) ?? 0) - 1;
    if (left > 0) this.unfinished.set(call.chunk, left);
    else this.unfinished.delete(call.chunk);
  }

  private nextNew(): Call | undefined {
    const row = this.loaded[0]?.pop();
    if (!row) return undefined;
    if (this.loaded[0]?.length === 0) {
      this.loaded.shift();
      this.readAhead();
    }
    const call = this.source.toCall(row);
    if (this.tries.size > 0) call.tries = this.tries.get(nameOf(call)) ?? 0;
    return call;
  }

  private readAhead(): void {
    if (this.isReading || this.loaded.length >= 2 || this.nextChunk >= this.source.chunks) return;
    this.isReading = true;
    this.source.read(this.nextChunk).then((rows) => {
      if (rows.length > 0) {
        this.unfinished.set(this.nextChunk, rows.length);
        this.loaded.push(rows.reverse());
      }
      this.nextChunk++;
      this.isReading = false;
      this.readAhead();
      this.source.onRead();
    }, this.source.onRead);
  }
}

function nameOf({ chunk, row }: OpenRow): string {
  return `${chunk}:${row}`;
}
