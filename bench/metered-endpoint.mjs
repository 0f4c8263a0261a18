#!/usr/bin/env node
// An OpenAI-compatible endpoint on loopback that meters its callers the way hosted providers do.
// It is the yardstick for batch speed: every client is timed against the same limits and faults.
//
//   node metered-endpoint.mjs '{"rpm":6000,"latencyMs":400}'     prints its base URL, then serves
//
// An answer is the server's own stamp and the request's last message, so results can be matched to rows.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { pathToFileURL } from 'node:url';

export const DEFAULTS = {
  rpm: 0, // requests a minute; 0 is no limit
  tpm: 0, // tokens a minute, charged on arrival
  charge: 'sum', // a request's tokens are the 'sum' or the 'max' of its prompt and its output cap
  charactersPerToken: 4,
  burstSeconds: 1, // how many seconds of quota may be spent at once
  refusalCost: 0.5, // how much of a request's quota a refused request uses
  refusalMs: 150, // how long a refusal takes to come back
  rivalShare: 0, // the share of the quota that another client takes ...
  rivalAfterSeconds: 0, // ... from this long after the first request
  slots: 0, // requests served at once, as on a self-hosted server; 0 is no limit
  queues: false, // past its slots the server queues, where otherwise it refuses
  headers: 'openai', // whose limit headers to send: 'openai', 'azure', 'anthropic' or 'none'
  latencyMs: 0, // median of a log-normal latency
  sigma: 0.5,
  faults: 0, // share of admitted requests that get a 500, a 502, a reset or half a body
  outputCap: 0, // if set, a request with any other cap is a 400
  seed: 1,
  lifeSeconds: 900, // the server ends itself
};

const LIMIT_HEADERS = {
  openai: (unit, limit, left, resetMs) => ({
    [`x-ratelimit-limit-${unit}`]: limit,
    [`x-ratelimit-remaining-${unit}`]: left,
    [`x-ratelimit-reset-${unit}`]: resetMs < 1000 ? `${resetMs}ms` : `${resetMs / 1000}s`,
  }),
  azure: (unit, limit, left, resetMs) => ({
    [`x-ratelimit-limit-${unit}`]: limit,
    [`x-ratelimit-remaining-${unit}`]: left,
    [`x-ratelimit-reset-${unit}`]: Math.ceil(resetMs / 1000),
  }),
  anthropic: (unit, limit, left, resetMs) => ({
    [`anthropic-ratelimit-${unit}-limit`]: limit,
    [`anthropic-ratelimit-${unit}-remaining`]: left,
    [`anthropic-ratelimit-${unit}-reset`]: new Date(Date.now() + resetMs).toISOString().replace(/\.\d+/, ''),
  }),
  none: () => ({}),
};

export function seededRandom(seed) {
  let state = seed >>> 0 || 1;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state + 0.5) / 2 ** 32;
  };
}

export function drawLatencyMs({ latencyMs, sigma }, random) {
  const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  return latencyMs * Math.exp(sigma * normal);
}

export class Bucket {
  constructor(perMinute, burstSeconds) {
    this.perMinute = perMinute;
    this.perMs = perMinute / 60_000;
    this.capacity = Math.max(1, this.perMs * burstSeconds * 1000);
    this.level = this.capacity;
    this.at = performance.now();
  }

  refill(share) {
    const now = performance.now();
    this.level = Math.min(this.capacity, this.level + (now - this.at) * this.perMs * share);
    this.at = now;
  }

  /** Milliseconds until `amount` is available. A request larger than the bucket waits for a full one. */
  waitFor(amount) {
    return Math.max(0, (Math.min(amount, this.capacity) - this.level) / this.perMs);
  }
}

export function tokensCharged({ charge, charactersPerToken }, characters, cap) {
  const prompt = Math.ceil(characters / charactersPerToken);
  return charge === 'max' ? Math.max(prompt, cap) : prompt + cap;
}

const textOf = ({ content }) => (typeof content === 'string' ? content : JSON.stringify(content ?? ''));

export async function startEndpoint(options = {}) {
  const profile = { ...DEFAULTS, ...options };
  const random = seededRandom(profile.seed);
  const stamp = randomUUID().slice(0, 8);
  const requests = profile.rpm ? new Bucket(profile.rpm, profile.burstSeconds) : undefined;
  const tokens = profile.tpm ? new Bucket(profile.tpm, profile.burstSeconds) : undefined;
  const slotFreeAt = Array(profile.slots).fill(0);
  const answered = new Set();
  const stats = { throttled: 0, faulted: 0, paid: 0, paidTwice: 0, peakInFlight: 0 };
  let inFlight = 0;
  let firstRequestAt;

  function limitHeaders() {
    const headers = {};
    for (const [unit, bucket] of Object.entries({ requests, tokens })) {
      if (!bucket) continue;
      const used = bucket.capacity - bucket.level;
      const left = Math.max(0, Math.floor(bucket.perMinute - used));
      Object.assign(
        headers,
        LIMIT_HEADERS[profile.headers](unit, bucket.perMinute, left, Math.ceil(used / bucket.perMs)),
      );
    }
    return headers;
  }

  const send = (response, status, headers, body) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  const fail = (response, status, code, headers = {}) =>
    send(response, status, headers, { error: { message: code.replaceAll('_', ' '), type: code, param: null, code } });

  function refuse(response, waitMs) {
    stats.throttled++;
    if (requests) requests.level = Math.max(0, requests.level - profile.refusalCost);
    const headers = limitHeaders();
    if (profile.headers !== 'none' && waitMs) headers['retry-after'] = Math.ceil(waitMs / 1000);
    if (['openai', 'azure'].includes(profile.headers) && waitMs) headers['retry-after-ms'] = Math.ceil(waitMs);
    setTimeout(() => fail(response, 429, 'rate_limit_exceeded', headers), profile.refusalMs);
  }

  function drawDelay() {
    const latency = drawLatencyMs(profile, random);
    if (!profile.queues) return latency;
    const slot = slotFreeAt.indexOf(Math.min(...slotFreeAt));
    slotFreeAt[slot] = Math.max(performance.now(), slotFreeAt[slot]) + latency;
    return slotFreeAt[slot] - performance.now();
  }

  function complete(body, response) {
    const cap = body.max_completion_tokens ?? body.max_tokens ?? 16;
    if (profile.outputCap && cap !== profile.outputCap) return fail(response, 400, 'output_cap_changed');
    const characters = body.messages.reduce((sum, message) => sum + textOf(message).length, 0);
    const charge = tokensCharged(profile, characters, cap);

    firstRequestAt ??= performance.now();
    const rivalled = performance.now() - firstRequestAt > profile.rivalAfterSeconds * 1000;
    for (const bucket of [requests, tokens]) bucket?.refill(rivalled ? 1 - profile.rivalShare : 1);
    const waitMs = Math.max(requests?.waitFor(1) ?? 0, tokens?.waitFor(charge) ?? 0);
    if (waitMs > 0 || (profile.slots > 0 && !profile.queues && inFlight >= profile.slots))
      return refuse(response, waitMs);
    if (requests) requests.level -= 1;
    if (tokens) tokens.level -= charge;

    stats.peakInFlight = Math.max(stats.peakInFlight, ++inFlight);
    const headers = limitHeaders();
    const fault = random() < profile.faults ? Math.floor(random() * 4) : -1;
    const answer = () => {
      inFlight--;
      if (fault >= 0) stats.faulted++;
      if (fault === 0) return fail(response, 500, 'server_error');
      if (fault === 1) return fail(response, 502, 'bad_gateway');
      if (fault === 2) return response.destroy();
      if (fault === 3) return response.writeHead(200, headers).write('{"id":"chatcmpl-', () => response.destroy());
      const prompt = textOf(body.messages.at(-1));
      const promptTokens = Math.ceil(characters / profile.charactersPerToken);
      if (answered.has(prompt)) stats.paidTwice++;
      answered.add(prompt);
      send(response, 200, headers, {
        id: `chatcmpl-${++stats.paid}`,
        object: 'chat.completion',
        created: Math.floor(Date.now() / 1000),
        model: body.model,
        choices: [
          {
            index: 0,
            finish_reason: 'stop',
            logprobs: null,
            message: { role: 'assistant', refusal: null, content: `${stamp} ${prompt}` },
          },
        ],
        usage: { prompt_tokens: promptTokens, completion_tokens: 16, total_tokens: promptTokens + 16 },
      });
    };
    if (profile.latencyMs) setTimeout(answer, drawDelay());
    else answer();
  }

  const server = createServer((request, response) => {
    const chunks = [];
    request
      .on('data', (chunk) => chunks.push(chunk))
      .on('end', () => {
        if (!request.url.endsWith('/chat/completions')) return fail(response, 404, 'not_found');
        try {
          complete(JSON.parse(Buffer.concat(chunks).toString()), response);
        } catch {
          fail(response, 400, 'invalid_request_error');
        }
      });
  });
  server.keepAliveTimeout = 60_000;
  await new Promise((resolve) => server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }, resolve));
  const close = () => {
    clearTimeout(life);
    server.close().closeAllConnections();
  };
  const life = setTimeout(close, profile.lifeSeconds * 1000);
  return { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, stamp, stats, close };
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  startEndpoint(JSON.parse(process.argv[2] ?? '{}')).then(({ baseUrl }) => console.log(baseUrl));
}
