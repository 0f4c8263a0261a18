import { type NumberReader, plainNumber } from './numbers';
import { type Attributes, parseWholeXml, type XmlListener } from './xml';

/** Stands for a formula that was saved without its value, as libraries that cannot calculate do. */
export const UNCALCULATED = Symbol('uncalculated');

export interface SheetRow {
  line: number;
  /** Empty cells are holes. */
  cells: unknown[];
}

const MOST_COLUMNS = 16_384;

/** Collects the text of a cell or a shared string, without the phonetic guides that Japanese text has. */
class CellText {
  private collected = '';
  private inValue = false;
  private inGuide = false;

  public open(name: string): void {
    if (name === 'rPh') this.inGuide = true;
    this.inValue = !this.inGuide && (name === 't' || name === 'v');
  }

  public add(text: string): void {
    if (this.inValue) this.collected += text;
  }

  public close(name: string): void {
    if (name === 'rPh') this.inGuide = false;
    this.inValue = false;
  }

  public take(): string {
    const text = this.collected;
    this.collected = '';
    // Characters that XML cannot hold are written as _x000D_.
    return text.replace(/_x([\dA-Fa-f]{4})_/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
  }
}

export async function sharedStrings(xml: AsyncIterable<string>): Promise<string[]> {
  const strings: string[] = [];
  const text = new CellText();
  await parseWholeXml(xml, {
    open: (name) => text.open(name),
    text: (part) => text.add(part),
    close(name) {
      text.close(name);
      if (name === 'si') strings.push(text.take());
    },
  });
  return strings;
}

/** Turns a sheet's XML into rows, and leaves out those with no values. */
export class SheetListener implements XmlListener {
  public readonly rows: SheetRow[] = [];
  private readonly cellText = new CellText();
  private row: SheetRow = { line: 0, cells: [] };
  private column = -1;
  private cell: Attributes = {};
  private hasFormula = false;

  public constructor(
    private readonly strings: string[],
    private readonly numberReaders: NumberReader[],
  ) {}

  public open(name: string, attributes: () => Attributes): void {
    this.cellText.open(name);
    if (name === 'c') {
      this.cell = attributes();
      this.column = this.cell.r ? columnOf(this.cell.r) : this.column + 1;
      this.hasFormula = false;
      if (this.column >= MOST_COLUMNS) throw new Error('a row has more columns than a workbook allows');
    } else if (name === 'row') {
      this.row = { line: Number(attributes().r) || this.row.line + 1, cells: [] };
      this.column = -1;
    } else if (name === 'f') {
      this.hasFormula = true;
    }
  }

  public text(text: string): void {
    this.cellText.add(text);
  }

  public close(name: string): void {
    this.cellText.close(name);
    if (name === 'c') {
      const value = this.valueOf(this.cellText.take());
      if (value !== '') this.row.cells[this.column] = value;
    } else if (name === 'row' && this.row.cells.length > 0) {
      this.rows.push(this.row);
    }
  }

  private valueOf(text: string): unknown {
    const { t: type = 'n', s: style = 0 } = this.cell;
    if (text === '') return this.hasFormula && type !== 'str' ? UNCALCULATED : '';
    if (type === 'b') return text === '1' || text === 'true';
    if (type === 's') {
      const shared = this.strings[Number(text)];
      if (shared === undefined) throw new Error('a cell names a text that the workbook lacks');
      return shared;
    }
    const number = Number(text);
    if (type !== 'n' || !(Math.abs(number) <= Number.MAX_SAFE_INTEGER)) return text;
    return (this.numberReaders[Number(style)] ?? plainNumber)(number);
  }
}

/** 0 for A1, and 27 for AB1. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}
