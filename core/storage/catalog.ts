import pMap from 'p-map';
import { JOB_KEYS } from './layout';
import { STORE_CONCURRENCY } from './run-files';
import { readRecord, type Store, type StoredObject, unlessDamaged, writeRecord } from './store';

const SEGMENT_BYTES = 2 ** 20;

/** What a search needs to know of an earlier run's requests, besides their keys. */
export interface RunTraits {
  /** Undefined where they were not recorded. */
  readonly caps?: (number | null)[];
  /** A hash of the properties that its rows share, but for the cap. */
  readonly sharedHash: string;
}

export interface CatalogEntry extends RunTraits {
  /** Its key file, in base64. */
  readonly keys: string;
}

interface Segment {
  readonly version: 1;
  readonly runs: Record<string, CatalogEntry>;
}

/**
 * The keys of many small runs in a few objects, so that a search need not open each run to learn that it has nothing.
 * It is only a cache: a run that it lacks is read from its own files, and then added.
 */
export class Catalog {
  public static async open(store: Store): Promise<Catalog> {
    const read = async ({ key, size }: StoredObject) => {
      const segment = await readRecord<Segment>(store, key, 1).catch(unlessDamaged());
      return { key, size, runs: segment?.runs ?? {} };
    };
    return new Catalog(store, await pMap(await store.list(JOB_KEYS.catalog), read, { concurrency: STORE_CONCURRENCY }));
  }

  private readonly entries: Map<string, CatalogEntry>;
  private readonly changed = new Set<string>();

  private constructor(
    private readonly store: Store,
    private readonly segments: { readonly key: string; size: number; readonly runs: Segment['runs'] }[],
  ) {
    this.entries = new Map(segments.flatMap(({ runs }) => Object.entries(runs)));
  }

  public find(run: string): CatalogEntry | undefined {
    return this.entries.get(run);
  }

  public add(run: string, entry: CatalogEntry): void {
    let segment = this.segments.findLast(({ size }) => size < SEGMENT_BYTES);
    if (!segment) {
      segment = { key: `${JOB_KEYS.catalog}${run}.json`, size: 0, runs: {} };
      this.segments.push(segment);
    }
    segment.runs[run] = entry;
    segment.size += JSON.stringify(entry).length;
    this.changed.add(segment.key);
  }

  /** Stores what was added, and drops every run but these. */
  public async save(runsToKeep: string[]): Promise<void> {
    const wanted = new Set(runsToKeep);
    for (const { key, runs } of this.segments) {
      const kept = Object.entries(runs).filter(([run]) => wanted.has(run));
      if (kept.length === 0) await this.store.remove(key);
      else if (this.changed.has(key) || kept.length < Object.keys(runs).length)
        await writeRecord<Segment>(this.store, key, { version: 1, runs: Object.fromEntries(kept) });
    }
  }
}
