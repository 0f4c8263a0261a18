import { UserError } from '../errors';
import { listNames, parseJson } from '../json';
import { MAX_JSON_DEPTH } from '../json-depth';

const LONGEST_KEY = 1_000;
const MOST_LISTS_NAMED = 20;

/** Follows the JSON around the rows, a byte at a time, to the list that holds them. */
export class RecordsFinder {
  /** The key under which each open object now is. An open list has none. */
  private readonly keys: (string | undefined)[] = [];
  private readonly otherLists = new Set<string>();
  private found = false;
  private lastString = '';
  private inString = false;
  private escaped = false;

  public constructor(
    private readonly file: string,
    private readonly field: string,
  ) {}

  public get isOpen(): boolean {
    return this.keys.length > 0;
  }

  /** If it returns true, the caller takes the list up to and including its closing bracket. */
  public opensRecords(character: string): boolean {
    if (this.inString) {
      this.inString = this.escaped || character !== '"';
      this.escaped = !this.escaped && character === '\\';
      if (this.inString && this.lastString.length < LONGEST_KEY) this.lastString += character;
    } else if (character === '"') {
      this.inString = true;
      this.lastString = '';
    } else if (character === ':' && this.isOpen) {
      this.keys[this.keys.length - 1] = String(parseJson(`"${Buffer.from(this.lastString, 'latin1')}"`));
    } else if (character === '}' || character === ']') {
      this.keys.pop();
    } else if (character === '{' || character === '[') {
      if (character === '[' && this.isAtField()) return true;
      if (this.keys.push(undefined) > MAX_JSON_DEPTH)
        throw new UserError(`${this.file} is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.`);
    }
    return false;
  }

  public end(): void {
    if (this.found) return;
    throw new UserError(
      `${this.file} has no list in the field ${JSON.stringify(this.field)}. ` +
        `The fields with lists are: ${listNames([...this.otherLists]) || 'none'}. Correct the name.`,
    );
  }

  private isAtField(): boolean {
    if (!this.isOpen || this.keys.includes(undefined)) return false;
    const path = this.keys.join('.');
    if (path === this.field) this.found = true;
    else if (this.otherLists.size < MOST_LISTS_NAMED) this.otherLists.add(path);
    return path === this.field;
  }
}
