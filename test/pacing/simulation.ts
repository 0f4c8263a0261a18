// The benchmark's metered endpoint and a batch client, on a simulated clock.
import { Pacer } from '../../core/providers/pacing/pacer';
import { SimulatedEndpoint } from './simulated-endpoint';

const STARTUP_MS = 300;

/** Runs actions in the order of their times. */
class Clock {
  now = 0;
  private agenda = []; // latest first

  after(ms, action) {
    const at = this.now + ms;
    let index = this.agenda.length;
    while (index > 0 && this.agenda[index - 1].at <= at) index--;
    this.agenda.splice(index, 0, { at, action });
  }

  run() {
    while (this.agenda.length > 0) {
      const { at, action } = this.agenda.pop();
      if (at > 86_400_000) throw new Error('The batch was still running after a day.');
      this.now = at;
      action();
    }
  }
}

/** Sends `rows` as the engine does, with refused and faulted calls back at the front. */
function startLane(clock, endpoint, pacer, rows, onAnswer) {
  const queue = rows.toReversed();
  let wakeAt = Infinity;

  function pump() {
    while (queue.length > 0) {
      const wait = pacer.wait(queue.at(-1), clock.now);
      if (wait !== 0) return sleep(Math.ceil(wait));
      const size = queue.pop();
      const ticket = pacer.send(size, clock.now);
      const { afterMs, feedback } = endpoint.call(size, clock);
      clock.after(afterMs, () => {
        pacer.settle(ticket, feedback, clock.now);
        if (feedback.outcome === 'answered') onAnswer();
        else queue.push(size);
        pump();
      });
    }
  }

  function sleep(ms) {
    if (clock.now + ms >= wakeAt) return;
    wakeAt = clock.now + ms;
    clock.after(ms, () => {
      if (clock.now < wakeAt) return;
      wakeAt = Infinity;
      pump();
    });
  }

  clock.after(STARTUP_MS, pump);
}

/** `laneShares` splits the rows among independent pacers. `ofLimit` and `refused` are as in bench/race.mjs. */
export function simulate(profile, { laneShares = [1], ...options } = {}) {
  const { cap = 100, promptScale = 1 } = profile;
  const rows = Array.from({ length: profile.rows }, (_, row) => ({
    promptCharacters: (13 + 37 * (1 + ((row * 7) % 20))) * promptScale,
    outputCap: cap ?? undefined,
  }));
  const clock = new Clock();
  const endpoint = new SimulatedEndpoint(profile);
  const answeredAt = [];
  const unassigned = [...rows];
  const pacers = laneShares.map((share) => {
    const pacer = new Pacer({ maxInFlight: 3000, lanes: laneShares.length, ...options });
    const own = unassigned.splice(0, Math.ceil(share * rows.length));
    startLane(clock, endpoint, pacer, own, () => answeredAt.push(clock.now));
    return pacer;
  });
  clock.run();
  if (answeredAt.length < rows.length) throw new Error('The pacer waited for a reply with no call in flight.');

  const { calledAt, refusals, peakInFlight } = endpoint;
  const ms = answeredAt.at(-1);
  const ofLimit = endpoint.fastestMs(rows) / ms;
  return { ofLimit, refused: refusals / calledAt.length, peakInFlight, ms, calledAt, answeredAt, pacers };
}
