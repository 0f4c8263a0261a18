import type { Entry, SlotSource } from '../../core/contracts/assembly';
import { slotsIn } from '../../core/contracts/slots';
import { UserError } from '../../core/errors';
import { type JsonObject, mapValues } from '../../core/json';

/** Fills slots without a deployment: from `--set`, from parameters' defaults, and from earlier answers. */
export class SlotValues {
  private readonly answers = new Map<string, Record<string, string>>();

  public constructor(private readonly given: Record<string, string> = {}) {}

  /** The values that nobody has given, each with its expression or a construct that needs it. */
  public missing(entries: Entry[]): Map<string, string> {
    const missing = new Map<string, string>();
    for (const { path, spec, slots } of entries) {
      for (const source of slotsIn(spec).map((id) => slots[id])) {
        if (source?.kind === 'named' && this.valueOf(source) === undefined)
          missing.set(source.name, source.expression ?? path);
      }
    }
    return missing;
  }

  /** Asks for every missing value at once, before any money is spent. */
  public demand(entries: Entry[]): void {
    const lines = [...this.missing(entries)].map(([name, path]) => `  --set ${name}=VALUE    (for ${path})`);
    if (lines.length > 0) throw new UserError(`Only a deployment knows these values; pass them:\n${lines.join('\n')}`);
  }

  /** A misspelt name would otherwise leave a parameter at its default without a word. */
  public refuseUnknown(entries: Entry[]): void {
    const sources = entries.flatMap((entry) => Object.values(entry.slots));
    const known = [...new Set(sources.flatMap((source) => (source.kind === 'named' ? [source.name] : [])))];
    const unknown = Object.keys(this.given).find((name) => !known.includes(name));
    if (unknown)
      throw new UserError(
        `--set ${unknown} names nothing that the app reads; it reads ${known.join(', ') || 'no values'}`,
      );
  }

  public record(path: string, attributes: Record<string, string>): void {
    this.answers.set(path, attributes);
  }

  /** The values of an entry's slots. */
  public of({ slots }: Entry): JsonObject {
    return mapValues(slots, (source) => this.valueOf(source));
  }

  private valueOf(source: SlotSource): unknown {
    if (source.kind === 'constant') return source.value;
    if (source.kind === 'answer') return this.answers.get(source.path)?.[source.attribute];
    const text = this.given[source.name] ?? source.fallback;
    return source.isList ? text?.split(',').map((item) => item.trim()) : text;
  }
}
