import type { SpellOption } from './options';
import { type Piece, PieceBuffer, type Splitter } from './pieces';

const LF = 0x0a;
const CR = 0x0d;

/** Cuts after each LF, CRLF or CR, as an editor does. Lines keep their ends, which a quoted CSV value may need. */
export class LineSplitter implements Splitter {
  private readonly unfinished: PieceBuffer;
  private line = 1;
  private heldReturn = false;

  public constructor(file: string, spell?: SpellOption) {
    this.unfinished = new PieceBuffer(file, spell);
  }

  public push(chunk: Buffer): Piece[] {
    if (chunk.length === 0) return [];
    const lines: Piece[] = [];
    if (this.heldReturn && chunk[0] !== LF) lines.push(this.unfinished.finish(this.line++));
    this.heldReturn = chunk.at(-1) === CR;

    let start = 0;
    for (const end of lineEnds(chunk)) {
      lines.push(this.unfinished.finish(this.line++, chunk, start, end));
      start = end;
    }
    if (start < chunk.length) this.unfinished.hold(chunk.subarray(start), this.line);
    return lines;
  }

  public end(): Piece[] {
    return this.unfinished.bytes > 0 ? [this.unfinished.finish(this.line)] : [];
  }
}

/** A CR in the last place is left out, because the next chunk may begin with its LF. */
export function lineEnds(chunk: Buffer): number[] {
  const afterFeeds = offsetsAfter(LF, chunk);
  const afterReturns = offsetsAfter(CR, chunk).filter((end) => end < chunk.length && chunk[end] !== LF);
  return afterReturns.length === 0 ? afterFeeds : afterFeeds.concat(afterReturns).sort((a, b) => a - b);
}

function offsetsAfter(byte: number, chunk: Buffer): number[] {
  const offsets: number[] = [];
  for (let at = chunk.indexOf(byte); at !== -1; at = chunk.indexOf(byte, at + 1)) offsets.push(at + 1);
  return offsets;
}

export function withoutLineEnd(text: string): string {
  if (text.endsWith('\r\n')) return text.slice(0, -2);
  return text.endsWith('\n') || text.endsWith('\r') ? text.slice(0, -1) : text;
}
