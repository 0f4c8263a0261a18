/** Long texts are sampled in pieces, which bounds the sample's memory and the tokenizer's time. */
const PIECE_LENGTH = 2000;
const MAX_PIECES = 2000;

interface Piece {
  readonly text: string;
  readonly bytes: number;
  /** It stays in the sample while this is above the threshold. */
  readonly priority: number;
}

/**
 * Counts the tokens of any amount of text from a bounded sample. Every byte is as likely to be in it as any other,
 * so neither the order of the rows nor a few long ones can mislead it. Text that fits is counted whole.
 */
export class TextSample {
  private pieces: Piece[] = [];
  private threshold = 0;
  private bytes = 0;
  private seed = 1;

  public constructor(private readonly maxPieces = MAX_PIECES) {}

  public add(text: string): void {
    for (let start = 0; start < text.length; start += PIECE_LENGTH) this.offer(text.slice(start, start + PIECE_LENGTH));
  }

  public tokens(count: (text: string) => number): number {
    let tokens = 0;
    let bytes = 0;
    for (const piece of this.pieces) {
      const standsFor = Math.max(1, this.threshold / piece.bytes);
      tokens += count(piece.text) * standsFor;
      bytes += piece.bytes * standsFor;
    }
    return bytes === 0 ? 0 : (tokens / bytes) * this.bytes;
  }

  private offer(text: string): void {
    const bytes = Buffer.byteLength(text);
    this.bytes += bytes;
    const priority = bytes / this.random();
    if (priority <= this.threshold) return;
    // A slice would keep the whole text that it was cut from in memory.
    this.pieces.push({ text: Buffer.from(text).toString(), bytes, priority });
    if (this.pieces.length <= this.maxPieces) return;
    this.pieces.sort((a, b) => b.priority - a.priority);
    const [firstDropped] = this.pieces.splice(this.maxPieces / 2);
    this.threshold = (firstDropped as Piece).priority;
  }

  /** Park and Miller's generator, so that the same rows always give the same figure. */
  private random(): number {
    const modulus = 2 ** 31 - 1;
    this.seed = (this.seed * 48_271) % modulus;
    return this.seed / modulus;
  }
}
