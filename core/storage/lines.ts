import type { ExpectationSpec } from '../gates/expectations';
import { isObject, parseJson } from '../json';
import type { Bill } from '../providers/prices/spend';
import type { Completion } from '../providers/replies/answer';
import type { Failure, FailureCode } from '../providers/replies/failures';
import type { Origin } from './origin';

// The line formats of a run's files. Fields are tab-separated, and JSON holds no raw tab or line break.
// Lines stay bytes until a field is read: as strings, a chunk's lines cost more to keep than to send.

const TAB = 9;
const LINE_END = 10;
const MAX_DETAIL = 1000;
const FIRST_CAPACITY = 16 * 1024;

export interface RowFacts {
  readonly id: string;
  readonly carried?: Record<string, unknown>;
  /** Present where they differ from row to row. */
  readonly expectations?: ExpectationSpec[];
  /** Why the row has no request. */
  readonly error?: string;
  /** Set where it shares the answer of an identical row before it. */
  readonly isDuplicate?: true;
  /** These are stored with the rows of a provider's batch. Rows with the same `call` share one. */
  readonly call?: string;
  readonly trial?: string;
  readonly history?: FailedTry[];
  readonly earlier?: OpenRow['earlier'];
}

/** A row that has neither an answer nor, in this attempt, a final failure. */
export interface OpenRow {
  readonly chunk: number;
  readonly row: number;
  readonly line: RowLine;
  /** Set where it is asked for a trial, and not for its answer. */
  readonly trial?: string;
  /** Set where the trial packs it with other rows of which the cheaper model was unsure. */
  readonly isUnsure?: boolean;
  /** Its failed tries in this attempt. */
  readonly history?: FailedTry[];
  /** How it last failed in an earlier run, and in how many runs that was for its own reasons. */
  readonly earlier?: { readonly code: FailureCode; readonly failedRuns: number };
}

/** A try that gave its row no answer. */
export interface FailedTry {
  readonly row: number;
  readonly failure: Failure;
  /** What the model said, as a `chat.completion` in JSON. */
  readonly reply?: string;
  /** What followed: the same call again, or the task's next call. Absent where the row failed with it. */
  readonly next?: 'retry' | 'call';
  readonly model?: string;
  /** Absent where the server reported no usage. */
  readonly bill?: Bill;
  readonly isUsageImplausible?: true;
  /** Set where no call was made, as the model was down. */
  readonly wasSkipped?: true;
  /** Set where the call is counted for another row of its pack. */
  readonly sharesCall?: true;
  /** Set where it was a trial's, with its pack and the cheaper model's confidence. A trial's end is not its row's. */
  readonly pack?: string;
  readonly trial?: string;
  readonly confidence?: number;
  /** Where the row failed with it: the row's key, and in how many runs it has now failed for its own reasons. */
  readonly key?: string;
  readonly failedRuns?: number;
}

/** Whether the row failed with this try. */
export function isFinal({ next, trial }: FailedTry): boolean {
  return !next && trial === undefined;
}

/** One line of a stored object. */
class Line {
  public constructor(
    private readonly body: Buffer,
    private readonly start: number,
    private readonly end: number,
    /** The key of the object. */
    public readonly file?: string,
  ) {}

  public get bytes(): number {
    return this.end - this.start;
  }

  /** The text from a field to the line's end. */
  public from(field: number): string {
    return this.body.toString('utf8', this.startOf(field), this.end);
  }

  protected field(field: number): string {
    const start = this.startOf(field);
    const tab = this.body.subarray(start, this.end).indexOf(TAB);
    return this.body.toString('utf8', start, tab < 0 ? this.end : start + tab);
  }

  private startOf(field: number): number {
    let at = this.start;
    for (let tabs = 0; tabs < field && at < this.end; at++) if (this.body[at] === TAB) tabs++;
    return at;
  }
}

export class RowLine extends Line {
  public static format(key: string, facts: RowFacts, request: string, input = ''): string {
    return `${key}\t${JSON.stringify(facts)}\t${request}${input && `\t${input}`}\n`;
  }

  /** A line that does not keep its whole chunk in memory. */
  public copy(): RowLine {
    const body = Buffer.from(this.from(0));
    return new RowLine(body, 0, body.length);
  }

  public get key(): string {
    return this.field(0);
  }

  public get facts(): RowFacts {
    const facts = JSON.parse(this.field(1));
    // Version 1's name for the error.
    return facts.problem ? { ...facts, error: facts.problem } : facts;
  }

  /** The properties that are the row's own, as JSON; empty for an unreadable row. */
  public get request(): string {
    return this.field(2);
  }

  /** The values that it was made from, besides those that are carried. Undefined where they were not stored. */
  public get input(): Record<string, unknown> | undefined {
    const input = this.from(3);
    return input ? JSON.parse(input) : undefined;
  }
}

/** Names a row, and the rows that it was made from. It outlasts the row's own line, so that the row can be forgotten. */
export class IdLine extends Line {
  public static format(id: string, members: string[] = []): string {
    return `${JSON.stringify([id, ...members])}\n`;
  }

  /** A forgotten row's id is empty. */
  public get ids(): [id: string, ...members: string[]] {
    return JSON.parse(this.from(0));
  }
}

/** A ledger entry. This is a stored format, under the version of its prepared run. */
export class AnswerLine extends Line {
  public static format(row: number, key: string, bill: Bill | undefined, reply: string, notes?: AnswerNotes): string {
    const { inputTokens = 0, outputTokens = 0, usd = '' } = bill ?? {};
    // In JSON text, a raw tab or line break can only be layout.
    const oneLine = reply.replace(/[\t\n\r]\s*/g, '');
    const end = notes ? `\t${JSON.stringify(notes)}\n` : '\n';
    return `${row}\t${key}\t${Math.floor(Date.now() / 1000)}\t${inputTokens}\t${outputTokens}\t${usd}\t${oneLine}${end}`;
  }

  /** The row's place in its chunk. */
  public get row(): number {
    return Number(this.field(0));
  }

  public get key(): string {
    return this.field(1);
  }

  /** In epoch seconds. */
  public get boughtAt(): number {
    return Number(this.field(2));
  }

  /** Of the call that gave the answer. Undefined where the server reported no usage. */
  public get bill(): Bill | undefined {
    const [inputTokens, usd] = [Number(this.field(3)), this.field(5)];
    if (!inputTokens) return undefined;
    return { inputTokens, outputTokens: Number(this.field(4)), usd: usd === '' ? undefined : Number(usd) };
  }

  /** A `chat.completion` as JSON. */
  public get reply(): string {
    return this.field(6);
  }

  /** Version 1 has none. */
  public get notes(): AnswerNotes | undefined {
    const text = this.from(7);
    return text ? JSON.parse(text) : undefined;
  }

  /** The reply, or nothing if the line is damaged. */
  public parse(): Completion | undefined {
    const [reply, notes] = [parseJson(this.reply), parseJson(this.from(7) || '{}')];
    const isWhole = isObject(reply) && Array.isArray(reply.choices) && reply.choices.length > 0 && isObject(notes);
    const areNumbers = [2, 3, 4, 5].every((field) => Number.isFinite(Number(this.field(field))));
    return isWhole && areNumbers && (reply.choices as unknown[]).every(isObject)
      ? (reply as unknown as Completion)
      : undefined;
  }

  /** The same answer, as the line of another row. */
  public movedTo(row: number, key = this.key, reply?: string): string {
    if (reply === undefined) return `${row}\t${key}\t${this.from(2)}\n`;
    return `${[row, key, ...[2, 3, 4, 5].map((field) => this.field(field)), reply, this.from(7)].join('\t')}\n`;
  }
}

export interface AnswerNotes extends Origin {
  readonly sharesCall?: true;
  readonly isUsageImplausible?: true;
}

export class FailureLine extends Line {
  public static format(failedTry: FailedTry): string {
    const { failure } = failedTry;
    return `${JSON.stringify({ ...failedTry, failure: { ...failure, detail: failure.detail?.slice(0, MAX_DETAIL) } })}\n`;
  }

  /** Undefined if the line is damaged. */
  public get failedTry(): FailedTry | undefined {
    // `fault` is version 1's name for the failure.
    const { fault, failure = fault, ...rest } = Object(parseJson(this.from(0)));
    return failure && { ...rest, failure };
  }
}

export function linesOf<Kind extends Line>(
  body: Buffer | undefined,
  kind: new (...view: ConstructorParameters<typeof Line>) => Kind,
  file?: string,
): Kind[] {
  const lines: Kind[] = [];
  for (let start = 0; body && start < body.length; ) {
    const lineEnd = body.indexOf(LINE_END, start);
    const end = lineEnd < 0 ? body.length : lineEnd;
    lines.push(new kind(body, start, end, file));
    start = end + 1;
  }
  return lines;
}

/** A chunk's lines, in order, at the place of the row that they are about. */
export function byRow<Entry extends { row: number }>(entries: Entry[]): (Entry[] | undefined)[] {
  const placed: Entry[][] = [];
  for (const entry of entries) {
    const { row } = entry;
    placed[row] ??= [];
    placed[row].push(entry);
  }
  return placed;
}

/** Gathers lines as bytes. */
export class LineBuffer {
  public bytes = 0;
  private buffer: Buffer;

  public constructor(capacity = FIRST_CAPACITY) {
    this.buffer = Buffer.allocUnsafe(capacity);
  }

  public get content(): Buffer {
    return this.buffer.subarray(0, this.bytes);
  }

  public append(line: string): void {
    // No character takes more than three bytes.
    const needed = this.bytes + line.length * 3;
    if (needed > this.buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(needed, this.buffer.length * 4));
      this.content.copy(larger);
      this.buffer = larger;
    }
    this.bytes += this.buffer.write(line, this.bytes);
  }
}
