import { isUtf8 } from 'node:buffer';
import type { ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import { isListLike, isMapLike } from 'hyparquet/src/schema.js';
import { UserError } from '../errors';
import { type JsonObject, mapValues } from '../json';
import { isTooDeep, MAX_JSON_DEPTH } from '../json-depth';
import { parseKeepingDigits } from '../json-digits';
import { Bytes } from '../request/templates/attachments';
import type { ColumnInfo } from './columns';

/** Turns what hyparquet decoded into JSON values and `Bytes`, with nothing lost. */
export type Converter = (value: unknown) => unknown;

const DIGITS_OF_UNIT = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const DAY_MILLISECONDS = 86_400_000;

/** By a column's annotation, or else by its physical type. */
const COLUMN_TYPES: Record<string, ColumnInfo['type']> = {
  STRING: 'string',
  UTF8: 'string',
  ENUM: 'string',
  UUID: 'string',
  JSON: 'json',
  DECIMAL: 'decimal',
  DATE: 'date',
  TIME: 'time',
  TIMESTAMP: 'timestamp',
  INT96: 'timestamp',
  INT32: 'integer',
  INT64: 'integer',
  FLOAT16: 'number',
  FLOAT: 'number',
  DOUBLE: 'number',
  BOOLEAN: 'boolean',
  BYTE_ARRAY: 'binary',
  FIXED_LEN_BYTE_ARRAY: 'binary',
};

/** hyparquet's own parsers round times to milliseconds and replace invalid text. */
export const EXACT_PARSERS: Partial<ParquetParsers> = {
  timestampFromMilliseconds: (ticks) => isoTime(ticks, 3),
  timestampFromMicroseconds: (ticks) => isoTime(ticks, 6),
  timestampFromNanoseconds: (ticks) => isoTime(ticks, 9),
  dateFromDays: (days) => new Date(days * DAY_MILLISECONDS).toISOString().split('T')[0],
  stringFromBytes: (bytes) => bytes && (isUtf8(bytes) ? bufferOf(bytes).toString() : bytes),
  jsonFromBytes: (bytes) => bytes && jsonOf(bytes),
};

/** hyparquet rounds decimals to doubles. Told that they are plain integers or bytes, it hands them over whole. */
export function withRawDecimals(element: SchemaElement): SchemaElement {
  if (element.converted_type !== 'DECIMAL') return element;
  const logical_type = { type: 'DECIMAL', scale: element.scale ?? 0, precision: element.precision ?? 0 } as const;
  return { ...element, converted_type: undefined, logical_type };
}

export function columnInfoOf(node: SchemaTree): ColumnInfo {
  const { name, logical_type: logical } = node.element;
  return {
    name,
    type: typeOf(node),
    scale: logical?.type === 'DECIMAL' ? logical.scale : undefined,
    isLocal: (logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC) || undefined,
  };
}

function typeOf({ element, children }: SchemaTree): ColumnInfo['type'] {
  if (children.length > 0 || element.repetition_type === 'REPEATED') return 'json';
  const annotation = element.logical_type?.type ?? element.converted_type?.replace(/_M\w+$/, '');
  return COLUMN_TYPES[annotation ?? ''] ?? COLUMN_TYPES[element.type ?? ''];
}

export function converterFor(node: SchemaTree): Converter {
  const convert = node.children.length > 0 ? groupConverter(node) : leafConverter(node);
  const convertOrNull: Converter = (value) => (value === null || value === undefined ? null : convert(value));
  // A list may have several levels in the data for one in the schema, depending on who wrote it.
  const convertEach: Converter = (value) => (Array.isArray(value) ? value.map(convertEach) : convertOrNull(value));
  return convertEach;
}

function groupConverter(node: SchemaTree): Converter {
  const [repeated] = node.children as [SchemaTree];
  if (isListLike(node)) return converterFor(repeated.children[0] ?? repeated);
  if (isMapLike(node)) {
    const convertEntry = converterFor(repeated.children[1] as SchemaTree);
    return (map) => mapValues(map as JsonObject, convertEntry);
  }
  if (node.element.logical_type?.type === 'VARIANT') return plainValue;
  const fields = new Map(node.children.map((child) => [child.element.name, converterFor(child)]));
  return (struct) => mapValues(struct as JsonObject, (value, name) => (fields.get(name) ?? plainValue)(value));
}

function leafConverter(node: SchemaTree): Converter {
  const { type, logical_type: logical } = node.element;
  if (logical?.type === 'DECIMAL') return (value) => decimalText(unscaled(value), logical.scale);
  if (logical?.type === 'TIME') {
    return (ticks) => isoTime(BigInt(ticks as bigint), DIGITS_OF_UNIT[logical.unit]).slice('1970-01-01T'.length, -1);
  }
  if (logical?.type === 'TIMESTAMP' && !logical.isAdjustedToUTC) return (time) => (time as string).replace('Z', '');
  if (type === 'FLOAT') return (value) => plainValue(shortestFloat(value as number));
  return typeOf(node) === 'string' ? validText : plainValue;
}

/** A whole page is decoded at once, so an error waits in the value's place for its own row. */
function jsonOf(bytes: Uint8Array): unknown {
  const value = parseKeepingDigits(bufferOf(bytes).toString());
  return isTooDeep(value) ? new UserError(`is nested more than ${MAX_JSON_DEPTH} levels deep. Flatten it.`) : value;
}

function validText(value: unknown): unknown {
  if (!(value instanceof Uint8Array) || isUtf8(value)) return plainValue(value);
  throw new UserError('holds text that is not valid UTF-8. Export the file again.');
}

function plainValue(value: unknown): unknown {
  if (value instanceof UserError) throw value;
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(plainValue);
  if (!(value instanceof Uint8Array)) return mapValues(value as JsonObject, plainValue);
  // Older writers store text as plain binary. A PDF can be valid UTF-8 too.
  const bytes = bufferOf(value);
  const isText = isUtf8(bytes) && !bytes.includes(0) && bytes.toString('latin1', 0, 5) !== '%PDF-';
  return isText ? bytes.toString() : new Bytes(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length);
}

function isoTime(ticks: bigint, digits: number): string {
  const perSecond = 10n ** BigInt(digits);
  const fraction = ((ticks % perSecond) + perSecond) % perSecond;
  const seconds = new Date(Number((ticks - fraction) / perSecond) * 1000).toISOString().slice(0, -'.000Z'.length);
  if (fraction === 0n) return `${seconds}Z`;
  const decimals = String(fraction).padStart(digits, '0');
  return `${seconds}.${decimals.replace(/(000)+$/, '')}Z`;
}

function unscaled(value: unknown): bigint {
  if (typeof value === 'number' || typeof value === 'bigint') return BigInt(value);
  const bytes = bufferOf(value as Uint8Array);
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
}

function decimalText(units: bigint, scale: number): string {
  if (units < 0n) return `-${decimalText(-units, scale)}`;
  const digits = String(units).padStart(scale + 1, '0');
  return scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Widened to a double, the 32-bit 0.1 would read 0.10000000149011612. */
function shortestFloat(value: number): number {
  for (const precision of [6, 7, 8]) {
    const short = Number(value.toPrecision(precision));
    if (Math.fround(short) === value) return short;
  }
  return Number(value.toPrecision(9));
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
