import type { Ticket } from './calls';

/** The most calls that a server gets before it has answered one. */
const INITIAL_CALLS = 96;
/** The most that an advertised quota can raise that to: a gateway may promise more than the server behind it can do. */
const MAX_INITIAL_CALLS = 256;
/** Calls in flight for each one that the server is known to work on. The excess finds out whether it can do more. */
const CALLS_PER_SLOT = 4;
/** One process cannot handle many more calls than this, so further sockets would only cost CPU. */
const MAX_CALLS_PER_MS = 4;
const MIN_SOCKET_LIMIT = 64;
/** Replies this slow are waiting for the server, not for our CPU. */
const SLOW_MS = 250;

/** Keeps the calls in flight near what the server works on at once, for servers that queue and never refuse. */
export class FlightWindow {
  private initialSize: number;
  private answers = 0;
  private fastestMs = Infinity;
  private typicalMs = 0;
  private unloadedMs = Infinity;

  constructor(
    lanes: number,
    /** The most calls that the server has been seen to work on at once. */
    public slots = 1,
  ) {
    this.initialSize = INITIAL_CALLS / lanes;
  }

  get size(): number {
    const wanted = Math.max(this.initialSize - this.answers, CALLS_PER_SLOT * this.slots);
    return Math.min(wanted, Math.max(MIN_SOCKET_LIMIT, MAX_CALLS_PER_MS * this.unloadedMs));
  }

  /** Sizes the first window from an advertised quota, before answers show the server's capacity. */
  expect(calls: number): void {
    this.initialSize = Math.max(this.initialSize, Math.min(CALLS_PER_SLOT * calls, MAX_INITIAL_CALLS));
  }

  /** `settled` counts the calls that ended before this one. */
  answered(ticket: Ticket, settled: number, now: number): void {
    const latencyMs = Math.max(1, now - ticket.sentAt);
    this.answers++;
    this.fastestMs = Math.min(this.fastestMs, latencyMs);
    this.typicalMs += (latencyMs - this.typicalMs) / Math.min(this.answers, 64);
    this.unloadedMs = this.typicalMs > SLOW_MS ? Infinity : Math.min(this.unloadedMs, this.typicalMs);

    // A queue starts calls in order, so every call that this one overtook had a slot of its own.
    const byOrder = ticket.sent.calls - settled;
    // Replies of equal length never overtake, but a queue would have slowed them.
    const bySpeed = ((ticket.inFlight + 1) * this.fastestMs) / latencyMs;
    this.slots = Math.max(this.slots, byOrder, bySpeed);
  }
}
