import { LIMITS } from '../../datasets/limits';

const HASH_WORDS = 4;
const WORDS = HASH_WORDS + 1;
/** A row's key: its request's hash, then how many identical requests came before it. */
export const KEY_BYTES = WORDS * 4;
/** Stands for the hash of a row that cannot be read. */
export const NO_REQUEST = '0'.repeat(32);

/** Finds rows by key. A Map would take 118 MB per million rows, and this takes about 35. */
export class KeyIndex {
  public size = 0;
  // Memory is committed only as it is written, so the whole limit is cheaper than growing by copies.
  private readonly words = new Uint32Array((LIMITS.rows + 1) * WORDS);
  private readonly bytes = Buffer.from(this.words.buffer);
  /** For the first of identical rows, how many repeats have followed. */
  private readonly repeats = new Uint32Array(LIMITS.rows);
  /** Open addressing; an entry is a row's number plus one. */
  private table = new Uint32Array(1024);

  /** Adds the next row, and returns its key in hex. */
  public add(requestHash: string): string {
    this.addHash(requestHash);
    return this.keyOf(this.size - 1);
  }

  public keyOf(row: number): string {
    return this.bytes.toString('hex', row * KEY_BYTES, (row + 1) * KEY_BYTES);
  }

  /** Whether an identical request came before this row's. */
  public isRepeat(row: number): boolean {
    return this.words[row * WORDS + HASH_WORDS] !== 0;
  }

  /** The first of the rows that are identical to this one. */
  public firstOf(row: number): number {
    return this.withOccurrence(row, 0);
  }

  /** For the first of identical rows, the others. */
  public *repeatsOf(row: number): Iterable<number> {
    for (let occurrence = 1; occurrence <= (this.repeats[row] as number); occurrence++)
      yield this.withOccurrence(row, occurrence);
  }

  public hasRepeats(row: number): boolean {
    return this.repeats[row] !== 0;
  }

  public addHash(requestHash: string): void {
    this.bytes.write(requestHash, this.size * KEY_BYTES, 'hex');
    this.append();
  }

  /** Adds the rows of a key file. */
  public addAll(keys: Buffer): void {
    for (let start = 0; start < keys.length; start += KEY_BYTES) {
      keys.copy(this.bytes, this.size * KEY_BYTES, start, start + KEY_BYTES);
      this.append();
    }
  }

  /** The key file of the rows from `firstRow` on. */
  public keysFrom(firstRow: number): Buffer {
    return Buffer.from(this.bytes.subarray(firstRow * KEY_BYTES, this.size * KEY_BYTES));
  }

  /** The row with this key, or -1. */
  public find(key: string): number {
    this.bytes.write(key, this.size * KEY_BYTES, 'hex');
    return this.findSpare();
  }

  /** Whether any key in a key file belongs to a row that is wanted. */
  public hasAny(keys: Buffer, isWanted: (row: number) => boolean): boolean {
    for (let start = 0; start < keys.length; start += KEY_BYTES) {
      for (let word = 0; word < WORDS; word++)
        this.words[this.size * WORDS + word] = keys.readUInt32LE(start + word * 4);
      const row = this.findSpare();
      if (row >= 0 && isWanted(row)) return true;
    }
    return false;
  }

  /** Takes in the hash that stands in the spare place after the last row. */
  private append(): void {
    const occurrence = this.size * WORDS + HASH_WORDS;
    this.words[occurrence] = 0;
    const first = this.findSpare();
    if (first >= 0) this.words[occurrence] = this.repeats[first] = (this.repeats[first] as number) + 1;
    this.table[this.slotOf(this.size)] = ++this.size;
    if (this.size * 2 < this.table.length) return;
    this.table = new Uint32Array(this.table.length * 2);
    for (let row = 0; row < this.size; row++) this.table[this.slotOf(row)] = row + 1;
  }

  private withOccurrence(row: number, occurrence: number): number {
    this.words.copyWithin(this.size * WORDS, row * WORDS, row * WORDS + HASH_WORDS);
    this.words[this.size * WORDS + HASH_WORDS] = occurrence;
    return this.findSpare();
  }

  private findSpare(): number {
    return (this.table[this.slotOf(this.size)] as number) - 1;
  }

  /** The slot that holds a key equal to this row's, or else the free slot where it belongs. */
  private slotOf(row: number): number {
    const { words, table } = this;
    const mask = table.length - 1;
    const start = row * WORDS;
    const spread = (words[start] as number) ^ Math.imul(words[start + HASH_WORDS] as number, 0x9e3779b1);
    for (let slot = spread & mask; ; slot = (slot + 1) & mask) {
      const entry = table[slot] as number;
      if (entry === 0 || this.isSame(start, (entry - 1) * WORDS)) return slot;
    }
  }

  private isSame(a: number, b: number): boolean {
    for (let word = 0; word < WORDS; word++) if (this.words[a + word] !== this.words[b + word]) return false;
    return true;
  }
}
