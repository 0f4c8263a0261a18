import { AdvertisedQuota, type QuotaMemory } from './advertised-quota';
import { addLoads, type CallSize, type Feedback, type Load, NO_LOAD, type Ticket } from './calls';
import { FlightWindow } from './flight-window';
import { HiddenLimit, type HiddenLimitMemory } from './hidden-limit';
import { TOKENS } from './meters';
import { Spacing } from './spacing';

export type { CallSize, Feedback, Ticket };

/** Ceilings for all lanes together. */
export interface StatedLimits {
  requestsPerMinute?: number;
  tokensPerMinute?: number;
  concurrency?: number;
}

/** What a pacer has learnt, as JSON with no clock readings. */
export interface PacerMemory {
  version: 1;
  advertised: QuotaMemory;
  hidden?: HiddenLimitMemory;
  slots: number;
}

export interface PacerOptions {
  limits?: StatedLimits;
  /** A hard cap for this pacer. */
  maxInFlight: number;
  memory?: PacerMemory;
  /** How many pacers share the key. */
  lanes?: number;
}

const CHARACTERS_PER_TOKEN = 4;
/** Shorter prompts are mostly per-message overhead, which says nothing about their text. */
const MIN_SAMPLE_TOKENS = 16;
/** After an answer, the initial rate rises to this many calls in the time that the answer took. */
const CALLS_PER_ANSWER = 16;

/** Decides when each call may go, so as to fill a quota that nobody stated. Times are monotonic milliseconds. */
export class Pacer {
  private readonly limits: StatedLimits;
  private readonly lanes: number;
  private readonly maxInFlight: number;
  private readonly stated = new Spacing();
  private readonly advertised: AdvertisedQuota;
  private readonly hidden: HiddenLimit;
  private readonly window: FlightWindow;
  private sent = NO_LOAD;
  private settled = 0;
  private refusals = 0;
  private answers = 0;
  private pausedUntil = -Infinity;
  /** Stands in for the cap of a call that has none. */
  private typicalOutputTokens = 256;
  /** Raises the estimate for text that is dense in tokens. Never below 1: some providers charge by characters. */
  private inputScale = 1;

  constructor({ limits = {}, maxInFlight, memory, lanes = 1 }: PacerOptions) {
    const known = memory?.version === 1 ? memory : undefined;
    this.limits = limits;
    this.lanes = lanes;
    this.maxInFlight = Math.min(maxInFlight, Math.max(1, Math.floor((limits.concurrency ?? Infinity) / lanes)));
    this.advertised = new AdvertisedQuota(lanes, known?.advertised);
    this.hidden = new HiddenLimit(lanes, known?.hidden);
    this.window = new FlightWindow(lanes, known?.slots);
  }

  /** Milliseconds until this call may go: 0 is now, and Infinity is not before the next reply. */
  wait(size: CallSize, now: number): number {
    if (this.inFlight >= Math.min(this.maxInFlight, this.window.size)) return Infinity;
    return Math.max(
      0,
      this.pausedUntil - now,
      this.stated.wait(now),
      this.advertised.wait(this.estimate(size), now),
      this.hidden.wait(this.inFlight, now),
    );
  }

  send(size: CallSize, now: number): Ticket {
    const { inFlight, refusals } = this;
    const load = this.estimate(size);
    this.sent = addLoads(this.sent, load);
    this.stated.take(this.statedGapMs(load), now);
    this.advertised.take(load, now);
    this.hidden.take(now);
    return { sentAt: now, size, load, sent: this.sent, inFlight, refusals };
  }

  /** Call it once for each ticket, however the call ended. */
  settle(ticket: Ticket, feedback: Feedback, now: number): void {
    const explained = this.advertised.observe(ticket, feedback, this.sent, now);
    if (feedback.outcome === 'answered') this.learnFromAnswer(ticket, feedback, now);
    if (feedback.outcome === 'throttled') {
      if (!explained) this.hidden.refused(ticket, this.refusals, now);
      this.pausedUntil = Math.max(this.pausedUntil, now + (feedback.retryAfterMs ?? 0));
      this.refusals++;
    }
    this.settled++;
  }

  /** Lets a later pacer for the same endpoint start at the rate that this one learnt. */
  memory(): PacerMemory {
    return { version: 1, advertised: this.advertised.memory(), hidden: this.hidden.memory(), slots: this.window.slots };
  }

  /** The limits that the server has advertised. */
  get quota(): { requestsPerMinute?: number; tokensPerMinute?: number } {
    return {
      requestsPerMinute: this.advertised.perMinute('requests'),
      tokensPerMinute: this.advertised.perMinute('tokens'),
    };
  }

  private get inFlight(): number {
    return this.sent.calls - this.settled;
  }

  private estimate({ promptCharacters, outputCap }: CallSize): Load {
    return {
      calls: 1,
      inputTokens: Math.ceil((promptCharacters / CHARACTERS_PER_TOKEN) * this.inputScale),
      outputTokens: outputCap ?? this.typicalOutputTokens,
      likelyOutputTokens: Math.min(outputCap ?? Infinity, this.typicalOutputTokens),
    };
  }

  private statedGapMs(load: Load): number {
    const { requestsPerMinute = Infinity, tokensPerMinute = Infinity } = this.limits;
    return 60_000 * this.lanes * Math.max(1 / requestsPerMinute, TOKENS.cost(load) / tokensPerMinute);
  }

  private learnFromAnswer(ticket: Ticket, { usage }: Feedback, now: number): void {
    const latencyMs = Math.max(1, now - ticket.sentAt);
    this.answers++;
    if (this.answers === 1) {
      const callsPerMs = this.advertised.callsPerMs(ticket.load);
      this.window.expect(callsPerMs * latencyMs);
      if (callsPerMs > 0) this.hidden.expect(Infinity);
    }
    this.hidden.expect(CALLS_PER_ANSWER / latencyMs);
    this.hidden.answered();
    this.window.answered(ticket, this.settled, now);
    if (!usage) return;
    const weight = 1 / Math.min(this.answers, 16);
    this.typicalOutputTokens += (usage.outputTokens - this.typicalOutputTokens) * weight;
    const expected = Math.max(MIN_SAMPLE_TOKENS, ticket.size.promptCharacters / CHARACTERS_PER_TOKEN);
    const scale = Math.max(1, usage.inputTokens / expected);
    this.inputScale += (scale - this.inputScale) * weight;
  }
}
