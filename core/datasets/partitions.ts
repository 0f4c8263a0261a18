import { unescape as percentDecoded } from 'node:querystring';
import { matchColumns } from './columns';
import type { ReadContext, Row } from './rows';

const PARTITION = /(?<=^|\/)([^/=]+)=([^/]*)(?=\/)/g;
const NULL_VALUE = '__HIVE_DEFAULT_PARTITION__';

/** Reads a file with the values of its Hive partition, such as `lang=de/`, as columns. The file's own columns win. */
export async function* withPartition(
  file: string,
  context: ReadContext,
  read: (context: ReadContext) => AsyncIterable<Row[]>,
): AsyncGenerator<Row[]> {
  const partition = new Map<string, string | null>();
  for (const [, name = '', value = ''] of file.matchAll(PARTITION))
    partition.set(percentDecoded(name), value === NULL_VALUE ? null : percentDecoded(value));
  if (partition.size === 0) return yield* read(context);

  const names = [...partition.keys()];
  const supplied = matchColumns(context, names);
  for (const [column, name] of supplied) partition.set(column, partition.get(name) ?? null);
  const notSupplied = (column: string): boolean => !supplied.has(column);
  for await (const rows of read({
    ...context,
    columns: context.columns?.filter(notSupplied),
    nullableColumns: context.nullableColumns?.filter(notSupplied),
    optionalColumns: [...(context.optionalColumns ?? []), ...supplied.keys()],
  })) {
    if (rows.length > 0) for (const name of names) context.onColumn?.({ name, type: 'string' });
    for (const row of rows) {
      if ('error' in row) continue;
      for (const [name, value] of partition) if (!Object.hasOwn(row.values, name)) row.values[name] = value;
    }
    yield rows;
  }
}
