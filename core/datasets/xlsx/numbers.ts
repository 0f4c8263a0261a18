import { elementsOf } from './xml';

/** Gives a number the meaning that its cell's format shows. */
export type NumberReader = (value: number) => string | number;

const DAY_MILLISECONDS = 86_400_000;
const LAST_DAY = 2_958_465;
/** Day 0 is 30 December 1899, or 1 January 1904. */
const DAYS_BEFORE_1970 = { from1900: 25_569, from1904: 24_107 };

/** Stand-ins for the built-in formats of dates and times, whose real codes depend on the locale. */
const BUILT_IN: [code: string, ids: number[]][] = [
  ['y', [14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58]],
  ['h', [18, 19, 20, 21, 32, 33, 34, 35, 45, 47]],
  ['y h', [22]],
  ['[h]', [46]],
];

/** A reader for each of a workbook's cell styles, by its index. */
export async function numberReaders(styles: AsyncIterable<string>, from1904: boolean): Promise<NumberReader[]> {
  const codes = new Map<string | undefined, string>(
    BUILT_IN.flatMap(([code, ids]) => ids.map((id) => [`${id}`, code])),
  );
  const readers: NumberReader[] = [];
  let section: string | undefined;
  const tags = ['numFmts', 'numFmt', 'cellStyleXfs', 'cellXfs', 'xf', 'dxfs'];
  for (const { tag, numFmtId, formatCode = '' } of await elementsOf(styles, tags)) {
    if (tag !== 'numFmt' && tag !== 'xf') section = tag;
    else if (section === 'numFmts') codes.set(numFmtId, formatCode);
    else if (section === 'cellXfs') readers.push(readerFor(codes.get(numFmtId) ?? '', from1904));
  }
  return readers;
}

/** A spreadsheet shows 15 digits, and the rest is noise from its arithmetic. */
export const plainNumber: NumberReader = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(15)));

function readerFor(code: string, from1904: boolean): NumberReader {
  // A postal code or an account number.
  if (/^00+$/.test(code))
    return (value) => (Number.isInteger(value) && value >= 0 ? `${value}`.padStart(code.length, '0') : value);
  const symbols = code.replace(/"[^"]*"|[\\_*].|\[(?!(h+|m+|s+)\])[^[\]]*\]|general/gi, '');
  if (symbols.includes('[')) return duration;
  const hasTime = /[hs]/i.test(symbols);
  const hasDate = /[yd]/i.test(symbols) || (!hasTime && /m/i.test(symbols));
  if (!hasDate && !hasTime) return plainNumber;
  return (days) => {
    if (days < -LAST_DAY / 5 || days > LAST_DAY) return plainNumber(days);
    // The 1900 system counts a 29 February that the year did not have.
    const offset = from1904 ? DAYS_BEFORE_1970.from1904 : DAYS_BEFORE_1970.from1900 - (days >= 1 && days < 60 ? 1 : 0);
    const iso = new Date(Math.round((days - offset) * DAY_MILLISECONDS)).toISOString().replace(/(\.000)?Z$/, '');
    if (!hasDate && days < 1) return iso.slice('1970-01-01T'.length);
    return hasTime ? iso : iso.replace('T00:00:00', '');
  };
}

function duration(days: number): string {
  const milliseconds = Math.round(Math.abs(days) * DAY_MILLISECONDS);
  const hours = `${Math.floor(milliseconds / 3_600_000)}`.padStart(2, '0');
  const rest = new Date(milliseconds % 3_600_000).toISOString().slice('1970-01-01T00'.length);
  return `${days < 0 ? '-' : ''}${hours}${rest.replace(/(\.000)?Z$/, '')}`;
}
