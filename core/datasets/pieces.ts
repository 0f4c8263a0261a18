import { isUtf8 } from 'node:buffer';
import { checkRunawayRow, LIMITS, ROW_TOO_LARGE } from './limits';
import { type SpellOption, spellPlainly } from './options';

/** A stretch of a file: a line, or an element of a JSON array. */
export interface Piece {
  line: number;
  text: string;
  bytes: number;
  error: string | undefined;
}

/** Cuts UTF-8 that arrives in chunks into pieces. */
export interface Splitter {
  push(chunk: Buffer): Piece[];
  end(): Piece[];
}

/** Holds the start of a piece until the chunk with its end arrives. */
export class PieceBuffer {
  private parts: Buffer[] = [];
  public bytes = 0;

  public constructor(
    private readonly file: string,
    private readonly spell?: SpellOption,
    private readonly runawayAdvice = '',
  ) {}

  public hold(part: Buffer, line: number): void {
    this.parts.push(part);
    this.bytes += part.length;
    checkRunawayRow(this.bytes, this.file, line, this.runawayAdvice);
  }

  public finish(line: number, chunk: Buffer = Buffer.alloc(0), start = 0, end = 0): Piece {
    if (this.parts.length === 0) return decodePiece(line, chunk, start, end, this.spell);
    const whole = Buffer.concat([...this.parts, chunk.subarray(start, end)]);
    this.parts = [];
    this.bytes = 0;
    return decodePiece(line, whole, 0, whole.length, this.spell);
  }
}

export function decodePiece(line: number, chunk: Buffer, start: number, end: number, spell = spellPlainly): Piece {
  const text = chunk.toString('utf8', start, end);
  const bytes = end - start;
  let error: string | undefined;
  // Invalid bytes decode to U+FFFD, but a valid file may hold that character too.
  if (text.includes('\uFFFD') && !isUtf8(chunk.subarray(start, end))) {
    error = `The text is not valid UTF-8. Set the file's encoding: ${spell('encoding', 'windows-1252')} reads what Excel saves on Windows in Western Europe and the Americas.`;
  }
  if (bytes > LIMITS.rowBytes) error = ROW_TOO_LARGE;
  return { line, text, bytes, error };
}
