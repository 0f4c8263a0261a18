import type { ColumnInfo } from '../datasets/columns';
import { isObject, type JsonObject, objectsIn } from '../json';
import type { ColumnType } from '../storage/records/prepared';

const DAY_MILLISECONDS = 86_400_000;
const MAX_SCHEMA_DEPTH = 4;
const SCALARS = ['string', 'integer', 'number', 'boolean'];
/** How the readers give an integer beyond 2^53, and a float that JSON lacks. */
const LONG_INTEGER = /^-?[1-9]\d{15,}$/;
const NOT_FINITE = /^(NaN|-?Infinity)$/;
const TIMESTAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?(Z?)$/;
const DECIMAL = /^(-?\d+)(?:\.(\d+))?$/;
export const DECIMAL_DIGITS = 38;

/** A value as Parquet stores it in a column of this type. Undefined if it does not fit. */
export function storedValue(type: ColumnType, value: unknown): unknown {
  if (value === null || value === undefined) return null;
  const text = typeof value === 'string' ? value : '';
  switch (type) {
    case 'string':
      return typeof value === 'string' ? value : JSON.stringify(value);
    case 'json':
      return value;
    case 'boolean':
      return typeof value === 'boolean' ? value : undefined;
    case 'number':
      return typeof value === 'number' || NOT_FINITE.test(text) || LONG_INTEGER.test(text) ? Number(value) : undefined;
    case 'integer': {
      const integer = Number.isInteger(value) || LONG_INTEGER.test(text) ? BigInt(value as number) : undefined;
      return integer !== undefined && BigInt.asIntN(64, integer) === integer ? integer : undefined;
    }
    case 'date':
      return /^\d{4}-\d\d-\d\d$/.test(text) ? finite(Date.parse(text) / DAY_MILLISECONDS) : undefined;
    case 'timestamp':
    case 'local_timestamp': {
      const [, seconds, fraction = '', zone] = TIMESTAMP.exec(text) ?? [];
      const time = zone === (type === 'timestamp' ? 'Z' : '') ? finite(Date.parse(`${seconds}Z`)) : undefined;
      return time === undefined ? undefined : BigInt(time) * 1000n + BigInt(fraction.padEnd(6, '0'));
    }
  }
  const item = itemTypeOf(type);
  if (item) return Array.isArray(value) ? value.map((each) => storedValue(item, each) ?? null) : undefined;
  const [, whole, fraction = ''] = DECIMAL.exec(text) ?? [];
  const fits = whole && fraction.length === scaleOf(type) && whole.length + fraction.length <= DECIMAL_DIGITS;
  return fits ? BigInt(whole + fraction) : undefined;
}

export function itemTypeOf(type: ColumnType): ColumnType | undefined {
  return type.endsWith('[]') ? (type.slice(0, -2) as ColumnType) : undefined;
}

export function scaleOf(decimal: ColumnType): number {
  return Number(decimal.slice('decimal_'.length));
}

/** The type that a file declares, where results have one like it. */
export function typeOfColumn({ type, scale = 0, isLocal }: ColumnInfo): ColumnType | undefined {
  if (type === 'decimal') return scale < DECIMAL_DIGITS ? `decimal_${scale}` : 'string';
  if (type === 'timestamp' && isLocal) return 'local_timestamp';
  return type === 'time' || type === 'binary' ? 'string' : type;
}

/** The type of a column that had `type` so far, and also holds `value`. */
export function typeWith(type: ColumnType | undefined, value: unknown): ColumnType | undefined {
  if (value === null || value === undefined || type === 'string') return type;
  if (type && storedValue(type, value) !== undefined) return type;
  if (typeof value === 'object') return commonType(type, 'json');
  return commonType(type, Number.isSafeInteger(value) ? 'integer' : (typeof value as ColumnType));
}

export function commonType(first: ColumnType | null | undefined, second: ColumnType): ColumnType {
  if (!first || first === second) return second;
  const both = [first, second];
  if (both.every((type) => type === 'integer' || type === 'number')) return 'number';
  return both.includes('json') ? 'json' : 'string';
}

/** The type of the values that fit a JSON Schema, null aside. `root` is what its references point into. */
export function typeOfSchema(schema: unknown, root: JsonObject, depth = 0): ColumnType {
  if (!isObject(schema) || depth > MAX_SCHEMA_DEPTH) return 'json';
  const inner = (part: unknown): ColumnType => typeOfSchema(part, root, depth + 1);
  if (typeof schema.$ref === 'string') {
    const steps = schema.$ref.split('/').slice(1);
    return inner(steps.reduce((part: unknown, step) => (isObject(part) ? part[step] : undefined), root));
  }
  const named = [schema.type ?? []].flat().filter((type) => type !== 'null');
  const listed = [schema.enum ?? [schema.const]].flat().reduce(typeWith, undefined);
  if (named.length === 0 && listed) return listed;
  const types =
    named.length > 0
      ? named.map((type): ColumnType => {
          if (type !== 'array') return SCALARS.includes(type as string) ? (type as ColumnType) : 'json';
          const item = schema.prefixItems ? 'json' : inner(schema.items);
          return SCALARS.includes(item) ? (`${item}[]` as ColumnType) : 'json';
        })
      : objectsIn(schema.anyOf ?? schema.oneOf ?? schema.allOf)
          .filter(({ type }) => type !== 'null')
          .map(inner);
  return types.length > 0 ? types.reduce(commonType) : 'json';
}

function finite(number: number): number | undefined {
  return Number.isFinite(number) ? number : undefined;
}
