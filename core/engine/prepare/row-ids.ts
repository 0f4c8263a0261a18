import { QuotingError } from '../../errors';
import type { PreparedRow } from './rows';
import { mixed } from './sample';

const MAX_LOAD = 0.7;

/** Finds repeated ids by their 64-bit hashes: 128 MB for ten million rows, where a Set of them would take gigabytes. */
export class RowIds {
  /** Open addressing, two words to a slot. The second word of a used slot is never 0. */
  private table = new Uint32Array(2048);
  private size = 0;
  private lastNumber = 0;

  /** `saved` is an earlier `content`. */
  public constructor(saved?: Buffer) {
    // Hashes are saved in the order of their slots, and would pile up in a table that is still growing.
    while (this.table.length * MAX_LOAD < (saved?.length ?? 0) / 4) this.grow();
    for (let at = 0; saved && at < saved.length; at += 8) this.add(saved.readUInt32LE(at), saved.readUInt32LE(at + 4));
  }

  public get content(): Buffer {
    const saved = Buffer.alloc(this.size * 8);
    let at = 0;
    forEachHash(this.table, (first, second) => {
      at = saved.writeUInt32LE(second, saved.writeUInt32LE(first, at));
    });
    return saved;
  }

  /** Returns the error that keeps the run from starting, if an earlier row has this one's id. */
  public check({ facts: { id }, idPlace }: PreparedRow): QuotingError | undefined {
    if (!idPlace) {
      this.lastNumber = Number(id) || this.lastNumber;
      return undefined;
    }
    // JSON rows may begin with no id, and are then numbered.
    for (; this.lastNumber > 0; this.lastNumber--) this.addId(String(this.lastNumber));
    if (this.addId(id)) return undefined;
    const place = `${idPlace.file}, line ${idPlace.line}`;
    const advice =
      'so results would not join back, and nothing was sent. Name a column of unique values with idColumn (--id), ' +
      "or number the rows with idColumn: '' (--no-id) and carry this column";
    return new QuotingError(
      `${place}: An earlier row has the same id, ${advice}`,
      `${place}: The id ${JSON.stringify(id.slice(0, 200))} is repeated, ${advice}`,
      'invalid_rows',
    );
  }

  private addId(id: string): boolean {
    let [first, second] = [1, 2];
    for (let at = 0; at < id.length; at++) {
      first = mixed(first ^ id.charCodeAt(at)) + second;
      second = mixed(second ^ first) + at;
    }
    return this.add(mixed(first), mixed(second) || 1);
  }

  /** Whether the hash is new. */
  private add(first: number, second: number): boolean {
    const { table } = this;
    const mask = table.length - 2;
    let at = (first << 1) & mask;
    for (; table[at + 1] !== 0; at = (at + 2) & mask) if (table[at] === first && table[at + 1] === second) return false;
    table[at] = first;
    table[at + 1] = second;
    if (++this.size * 2 > table.length * MAX_LOAD) this.grow();
    return true;
  }

  private grow(): void {
    const full = this.table;
    this.table = new Uint32Array(full.length * 2);
    this.size = 0;
    forEachHash(full, (first, second) => this.add(first, second));
  }
}

function forEachHash(table: Uint32Array, use: (first: number, second: number) => void): void {
  for (let at = 0; at < table.length; at += 2) if (table[at + 1]) use(table[at] as number, table[at + 1] as number);
}
