import { gunzipSync } from 'node:zlib';
import { parquetMetadata, parquetReadObjects } from 'hyparquet';

/** All that a stored object holds, decompressed. For Parquet, that includes its types and statistics. */
export async function textOf(name: string, bytes: Buffer): Promise<string> {
  if (name.endsWith('.gz')) return gunzipSync(bytes).toString();
  if (!name.endsWith('.parquet')) return bytes.toString();
  const file = new Uint8Array(bytes).buffer;
  const content = [parquetMetadata(file), await parquetReadObjects({ file })];
  return JSON.stringify(content, (_, value) => (typeof value === 'bigint' ? String(value) : value));
}
