import type { ExpectationSpec } from '../gates/expectations';
import type { Failure } from '../providers/replies/failures';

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
  /** In a provider's batch: the row's failed tries when it was submitted. */
  readonly history?: FailedTry[];
}

/** A row that has neither an answer nor, in this attempt, a final failure. */
export interface OpenRow {
  readonly chunk: number;
  readonly row: number;
  readonly line: RowLine;
  /** Its failed tries in this attempt. */
  readonly history?: FailedTry[];
}

/** A try that gave its row no answer. */
export interface FailedTry {
  readonly row: number;
  readonly failure: Failure;
  /** What the model said, as a `chat.completion` in JSON. */
  readonly reply?: string;
  /** What followed: the same call again, or the task's next call. Absent where the row failed with it. */
  readonly next?: 'retry' | 'call';
}

/** One line of a stored object. */
class Line {
  public constructor(
    private readonly body: Buffer,
    private readonly start: number,
    private readonly end: number,
  ) {}

  public get bytes(): number {
    return this.end - this.start;
  }

  /** The text from a field to the line's end. */
  public from(field: number): string {
    return this.body.toString('utf8', this.startOf(field), this.end);
  }

  protected field(field: number): string {
    return this.body.toString('utf8', this.startOf(field), this.startOf(field + 1) - 1);
  }

  private startOf(field: number): number {
    let at = this.start;
    for (let tabs = 0; tabs < field && at < this.end; at++) if (this.body[at] === TAB) tabs++;
    return at;
  }
}

export class RowLine extends Line {
  public static format(key: string, facts: RowFacts, request: string): string {
    return `${key}\t${JSON.stringify(facts)}\t${request}\n`;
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
    return this.from(2);
  }
}

/** A ledger entry. This is a stored format, under the version of its prepared run. */
export class AnswerLine extends Line {
  public static format(
    row: number,
    key: string,
    inputTokens: number,
    outputTokens: number,
    usd: number,
    reply: string,
  ): string {
    // In JSON text, a raw tab or line break can only be layout.
    const oneLine = reply.replace(/[\t\n\r]\s*/g, '');
    return `${row}\t${key}\t${Math.floor(Date.now() / 1000)}\t${inputTokens}\t${outputTokens}\t${usd}\t${oneLine}\n`;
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

  public get inputTokens(): number {
    return Number(this.field(3));
  }

  public get outputTokens(): number {
    return Number(this.field(4));
  }

  public get usd(): number {
    return Number(this.field(5));
  }

  /** A `chat.completion` as JSON. */
  public get reply(): string {
    return this.from(6);
  }

  /** The same answer, as the line of another row. */
  public movedTo(row: number): string {
    return `${row}\t${this.from(1)}\n`;
  }
}

export class FailureLine extends Line {
  public static format(failedTry: FailedTry): string {
    const { failure } = failedTry;
    return `${JSON.stringify({ ...failedTry, failure: { ...failure, detail: failure.detail?.slice(0, MAX_DETAIL) } })}\n`;
  }

  public get failedTry(): FailedTry {
    // `fault` is version 1's name for the failure.
    const { fault, ...rest } = JSON.parse(this.from(0));
    return { failure: fault, ...rest };
  }
}

export function linesOf<Kind extends Line>(
  body: Buffer | undefined,
  kind: new (...view: ConstructorParameters<typeof Line>) => Kind,
): Kind[] {
  const lines: Kind[] = [];
  for (
    let start = 0, end = body?.indexOf(LINE_END) ?? -1;
    body && end >= 0;
    start = end + 1, end = body.indexOf(LINE_END, start)
  ) {
    lines.push(new kind(body, start, end));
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
