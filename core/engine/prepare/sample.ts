import { hash } from 'node:crypto';
import type { RowSample } from '../../contracts/run';

/**
 * The numbers of the chosen rows among `count`, from 0 and in order. The seed gives each row a rank and the lowest are
 * chosen, so a larger sample contains a smaller one.
 */
export function sampleOf(count: number, { rows, seed }: RowSample): Uint32Array {
  const salt = hash('sha256', String(seed), 'buffer').readUInt32LE();
  const rankOf = (row: number): number => mixed(mixed(row) ^ salt);
  const numbers = new Uint32Array(count).map((_, row) => row);
  const highest = numbers.map(rankOf).sort()[Math.min(rows, count) - 1] as number;
  return numbers.filter((row) => rankOf(row) <= highest);
}

/** MurmurHash3's finalizer. It is one to one, so no two rows have the same rank. */
export function mixed(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}
