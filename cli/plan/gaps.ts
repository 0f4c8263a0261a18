import type { AnswerSettings } from '../../core/contracts/answer-settings';
import type { Entry, SlotSource } from '../../core/contracts/assembly';
import type { JobSpec } from '../../core/contracts/job';
import { slotsIn } from '../../core/contracts/slots';
import type { Estimate } from '../../core/engine/estimate/estimate';
import { UNKNOWN, UNKNOWN_COST } from '../../core/engine/estimate/estimate';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import type { SlotValues } from '../app/values';

/** One token, and more bytes than a token of an ordinary answer has. */
const FILLER = ' words';

/** What a construct's requests need and nobody has given. Each such value gets a stand-in, and is named. */
export class Gaps {
  /** The gaps that nothing bounds, each with what to pass. */
  private readonly unknown = new Set<string>();
  private readonly assumed = new Set<string>();
  /** Stand-ins that are as long as the value can be, with the labels that show in their place. */
  private readonly padded = new Map<string, string>();

  public get hasUnbounded(): boolean {
    return this.unknown.size > 0;
  }

  public get isEmpty(): boolean {
    return !this.hasUnbounded && this.padded.size === 0;
  }

  /** Names a gap, and returns its stand-in. */
  public note(name: string, explanation: string): string {
    this.unknown.add(explanation);
    return `[${name}]`;
  }

  public assume(assumption: string): void {
    this.assumed.add(assumption);
  }

  /** The entry with stand-ins for its open slots. `caps` has the output caps of earlier completions, by path. */
  public close<Each extends Entry>(entry: Each, values: SlotValues, caps: Map<string, number | undefined>): Each {
    const known = values.of(entry);
    const slots = { ...entry.slots };
    for (const id of slotsIn(whatIsPriced(entry))) {
      const source = entry.slots[id];
      if (source && known[id] === undefined) slots[id] = { kind: 'constant', value: this.standIn(source, caps) };
    }
    return { ...entry, slots };
  }

  /** Takes out of an estimate whatever rests on a stand-in that bounds nothing. */
  public qualify(estimate: Estimate): Estimate {
    return {
      ...estimate,
      ...(this.hasUnbounded && { held: UNKNOWN, cost: UNKNOWN_COST, freshCost: UNKNOWN_COST }),
      prompt: estimate.prompt?.map((message) => ({ ...message, content: this.withLabels(message.content) })),
      unknown: [...this.unknown, ...estimate.unknown.map((line) => this.withLabels(line))],
      assumed: [...this.assumed, ...(this.hasUnbounded ? [] : estimate.assumed)],
    };
  }

  private standIn(source: SlotSource, caps: Map<string, number | undefined>): unknown {
    if (source.kind === 'constant') return source.value;
    if (source.kind === 'named') {
      const text = this.note(source.name, `Only a deployment knows ${source.name}; pass --set ${source.name}=VALUE`);
      return source.isList ? [text] : text;
    }
    const { path } = source;
    const cap = caps.get(path);
    if (cap === undefined)
      return this.note(`answer of ${path}`, `Nothing bounds the answer of ${path}; give it MaxTokens, or run it first`);
    this.assume(`The answer of ${path} is new, and takes all of its ${cap} tokens`);
    const label = `[answer of ${path}]`;
    const text = label + FILLER.repeat(cap);
    this.padded.set(text, label);
    return text;
  }

  private withLabels(text: string): string {
    return [...this.padded].reduce((shown, [standIn, label]) => shown.replaceAll(standIn, () => label), text);
  }
}

/** Credentials change neither a request nor its price. */
function whatIsPriced(entry: Entry): unknown {
  const addressOf = (endpoint?: EndpointSpec): unknown =>
    endpoint && [endpoint.baseUrl, endpoint.deployment, endpoint.apiVersion, endpoint.region];
  const withAddresses = (settings: AnswerSettings): object => ({
    ...settings,
    fallbacks: settings.fallbacks?.map((fallback) => ({ ...fallback, endpoint: addressOf(fallback.endpoint) })),
  });
  const ofJob = ({ savings, ...run }: JobSpec['run']): object => ({
    ...withAddresses(run),
    savings: savings && { ...savings, cheaper: { ...savings.cheaper, endpoint: addressOf(savings.cheaper?.endpoint) } },
  });
  const spec = entry.kind === 'job' ? { ...entry.spec, run: ofJob(entry.spec.run) } : withAddresses(entry.spec);
  return { ...spec, endpoint: addressOf(entry.spec.endpoint), gate: undefined };
}
