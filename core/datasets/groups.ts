import { hash } from 'node:crypto';
import { UserError } from '../errors';
import { type JsonObject, shorten } from '../json';
import { textOf } from '../request/templates/liquid';
import { checkCount, LIMITS, sizeInWords } from './limits';
import type { NumberedRow, Row } from './rows';

const BATCH = { groups: 1000, bytes: 2 ** 22 };
const LONGEST_PLAIN_KEY = 40;
const BLANK = '(blank)';

export interface Grouping {
  readonly columns: string[];
  /** The column that gets a group's members. */
  readonly into: string;
  /** The columns that members keep; all by default. */
  readonly keep?: string[];
  /** Reads the rows from their start, each with its id. */
  read(): AsyncIterable<NumberedRow[]>;
}

type ReadableRow = Row & { values: JsonObject };
type Member = [id: string, values: JsonObject];

/**
 * The unreadable rows, and then one row for each group, in the order of their first members.
 *
 * A first reading measures the groups. Each further one gathers as many as fit in memory, so no disk is needed.
 */
export async function* groupedRows(grouping: Grouping, skip: number): AsyncIterable<NumberedRow[]> {
  const groups = new Groups(grouping);
  let toSkip = skip;
  for await (const rows of grouping.read()) {
    const unreadable = rows.filter((each) => 'error' in each.row);
    for (const { row, id = '' } of rows) if ('values' in row) groups.measure(row, id);
    if (unreadable.length > toSkip) yield unreadable.slice(toSkip);
    toSkip = Math.max(0, toSkip - unreadable.length);
  }
  // One buffer serves every reading, as the collector would be slow to free a second.
  const buffer = Buffer.allocUnsafe(Math.min(groups.total, LIMITS.groupPassBytes + LIMITS.rowBytes));
  for (let first = toSkip; first < groups.count; ) {
    const gathered = new Gathered(groups, first, buffer);
    for await (const rows of grouping.read())
      for (const { row, id = '' } of rows) if ('values' in row) gathered.add(row, id);
    yield* gathered.rows();
    first = gathered.end;
  }
}

/** Each group's place and size. */
class Groups {
  private readonly places = new Map<string, number>();
  /** In bytes: its first row's key and place, and then its members. */
  private readonly sizes: number[] = [];
  public total = 0;

  public constructor(public readonly grouping: Grouping) {}

  public get count(): number {
    return this.sizes.length;
  }

  public measure(row: ReadableRow, id: string): void {
    const key = this.keyOf(row);
    const place = this.places.get(key) ?? this.count;
    if (place === this.count) {
      checkCount('groups', place + 1);
      this.places.set(key, place);
      this.sizes.push(0);
    }
    const size = this.sizes[place] as number;
    if (size > LIMITS.rowBytes) return;
    const bytes = Buffer.byteLength((size === 0 ? this.headOf(row) : '') + this.memberOf(row, id));
    this.sizes[place] = size + bytes;
    this.total += bytes;
    if (this.total <= LIMITS.groupedBytes) return;
    throw new UserError(
      `The groups hold more than ${sizeInWords(LIMITS.groupedBytes)}, which is the limit. ` +
        'Read fewer columns of their members, or leave rows out with where.',
    );
  }

  public placeOf(row: ReadableRow): number {
    return this.places.get(this.keyOf(row)) ?? -1;
  }

  public sizeOf(place: number): number {
    return this.sizes[place] as number;
  }

  public headOf({ file, line, values }: ReadableRow): string {
    return JSON.stringify({ file, line, values: pick(values, this.grouping.columns) });
  }

  public memberOf({ values }: ReadableRow, id: string): string {
    const { keep } = this.grouping;
    return `,${JSON.stringify([id, keep ? pick(values, keep) : values] satisfies Member)}`;
  }

  private keyOf({ values }: ReadableRow): string {
    const id = groupId(values, this.grouping.columns);
    // A text that was cut from a file's chunk would keep all of that in memory, so it is copied.
    return id.length > LONGEST_PLAIN_KEY ? hash('sha256', id, 'base64') : Buffer.from(id).toString('latin1');
  }
}

/** The groups from `first` on that fit in memory together, as JSON text in one buffer. */
class Gathered {
  public readonly end: number;
  private readonly starts = [0];
  private readonly filled: Uint32Array;
  /** The first row of each group that is too large. */
  private readonly tooLarge = new Map<number, ReadableRow>();

  public constructor(
    private readonly groups: Groups,
    private readonly first: number,
    private readonly buffer: Buffer,
  ) {
    let bytes = 0;
    for (let place = first; place < groups.count && bytes < LIMITS.groupPassBytes; place++) {
      if (groups.sizeOf(place) <= LIMITS.rowBytes) bytes += groups.sizeOf(place);
      this.starts.push(bytes);
    }
    this.end = first + this.starts.length - 1;
    this.filled = Uint32Array.from(this.starts);
  }

  public add(row: ReadableRow, id: string): void {
    const { groups, starts, filled } = this;
    const place = groups.placeOf(row);
    if (place < 0) throw changed();
    if (place < this.first || place >= this.end) return;
    const index = place - this.first;
    if (groups.sizeOf(place) > LIMITS.rowBytes) {
      if (!this.tooLarge.has(index)) this.tooLarge.set(index, row);
      return;
    }
    const at = filled[index] as number;
    const text = (at === starts[index] ? groups.headOf(row) : '') + groups.memberOf(row, id);
    filled[index] = at + Buffer.byteLength(text);
    if (at > this.buffer.length) throw changed();
    this.buffer.write(text, at);
  }

  public *rows(): Iterable<NumberedRow[]> {
    const { starts, filled } = this;
    if (starts.some((start, index) => index > 0 && filled[index - 1] !== start)) throw changed();
    let batch: NumberedRow[] = [];
    for (let index = 0; index < this.end - this.first; index++) {
      batch.push(this.rowAt(index));
      const bytes = (starts[index + 1] as number) - (starts[index + 1 - batch.length] as number);
      if (batch.length < BATCH.groups && bytes < BATCH.bytes) continue;
      yield batch;
      batch = [];
    }
    if (batch.length > 0) yield batch;
  }

  private rowAt(index: number): NumberedRow {
    const { columns, into } = this.groups.grouping;
    const number = this.first + index;
    const large = this.tooLarge.get(index);
    if (large) {
      const id = groupId(large.values, columns);
      const error =
        `The group ${JSON.stringify(shorten(id, 100))}, which starts here, is larger than ${sizeInWords(LIMITS.rowBytes)}. ` +
        'Group by more columns, read fewer columns of its members, or leave rows out with where.';
      return { row: { file: large.file, line: large.line, error }, number, id };
    }
    const text = this.buffer.toString('utf8', this.starts[index], this.starts[index + 1]);
    const [row, ...members]: [ReadableRow, ...Member[]] = JSON.parse(`[${text}]`);
    const id = groupId(row.values, columns);
    row.values[into] = members.map(([, values]) => values);
    return { row, number, id, members: members.map(([member]) => member) };
  }
}

/** The key's values as trimmed text, so that 3, "3" and "3 " are one group. Several are joined by slashes. */
function groupId(values: JsonObject, columns: string[]): string {
  const texts = columns.map((column) => textOf(values[column]).trim() || BLANK);
  return texts.map((text) => (texts.length > 1 ? text.replace(/[%/]/g, encodeURIComponent) : text)).join('/');
}

function pick(values: JsonObject, names: string[]): JsonObject {
  const picked: JsonObject = {};
  for (const name of names) if (Object.hasOwn(values, name)) picked[name] = values[name];
  return picked;
}

function changed(): UserError {
  return new UserError('The dataset changed while its rows were being grouped, so nothing was sent; run it again');
}
