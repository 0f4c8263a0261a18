import { UserError } from '../errors';
import { RecordsFinder } from './json-records';
import { type Piece, PieceBuffer, type Splitter } from './pieces';
import type { ReadContext } from './rows';

/**
 * Finds where the elements of a JSON array begin and end, and leaves the parsing to `JSON.parse`. Unlike a streaming
 * parser, this knows each element's line and survives a bad one. Objects with no array around them are found too,
 * since Spark and BigQuery name their JSON Lines `.json`.
 */
export class JsonElementSplitter implements Splitter {
  private readonly unfinished: PieceBuffer;
  private readonly finder: RecordsFinder | undefined;
  private line = 1;
  private inArray = false;
  /** The line on which the current element began, or undefined between elements. */
  private elementLine: number | undefined;
  private depth = 0;
  private inString = false;
  private escaped = false;

  public constructor(
    private readonly file: string,
    { records, spellOption }: ReadContext,
  ) {
    const advice = ` If the rows are a list inside one object, name its field with ${spellOption('records', 'FIELD')}.`;
    this.unfinished = new PieceBuffer(file, spellOption, records === undefined ? advice : '');
    this.finder = records === undefined ? undefined : new RecordsFinder(file, records);
  }

  public push(chunk: Buffer): Piece[] {
    const elements: Piece[] = [];
    const text = chunk.toString('latin1'); // One character per byte, so that offsets carry over.
    let start = 0;
    for (let at = 0; at < text.length; at++) {
      if (this.inString) {
        at = this.passString(text, at);
        continue;
      }
      const character = text.charAt(at);
      if (this.elementLine !== undefined && this.depth === 0 && ',]\n{'.includes(character)) {
        elements.push(this.unfinished.finish(this.elementLine, chunk, start, at));
        this.elementLine = undefined;
      }
      if (character === '\n') this.line++;
      if (this.elementLine === undefined) {
        if (this.passGap(character)) continue;
        this.elementLine = this.line;
        start = at;
      }
      if (character === '"') this.inString = true;
      else if (character === '{' || character === '[') this.depth++;
      else if ((character === '}' || character === ']') && this.depth > 0) this.depth--;
    }
    if (this.elementLine !== undefined) this.unfinished.hold(chunk.subarray(start), this.elementLine);
    return elements;
  }

  public end(): Piece[] {
    if (this.inArray || this.inString || this.depth > 0 || this.finder?.isOpen) {
      throw this.malformed(
        'A quote or bracket is never closed. Close it, or export the file again if it was cut short.',
      );
    }
    this.finder?.end();
    return this.elementLine === undefined ? [] : [this.unfinished.finish(this.elementLine)];
  }

  /** Returns whether the character belongs between elements. */
  private passGap(character: string): boolean {
    if (this.finder && !this.inArray) {
      this.inArray = this.finder.opensRecords(character);
      return true;
    }
    const arrayBracket = this.inArray ? ']' : '[';
    if (character === arrayBracket) this.inArray = !this.inArray;
    return character === arrayBracket || ', \t\r\n'.includes(character);
  }

  /** Returns the offset of the string's closing quote, or of the text's end. */
  private passString(text: string, from: number): number {
    STRING_STOPS.lastIndex = this.escaped ? from + 1 : from;
    this.escaped = false;
    while (STRING_STOPS.test(text)) {
      const at = STRING_STOPS.lastIndex - 1;
      if (text[at] === '\n')
        throw this.malformed('A string is not closed on its line. Close it, or write the break as \\n.');
      if (text[at] === '"') {
        this.inString = false;
        return at;
      }
      this.escaped = at === text.length - 1;
      STRING_STOPS.lastIndex++;
    }
    return text.length;
  }

  private malformed(reason: string): UserError {
    return new UserError(`${this.file}, line ${this.elementLine ?? this.line}: ${reason}`);
  }
}

const STRING_STOPS = /["\\\n]/g;
