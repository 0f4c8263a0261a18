// Each adapter's CPU relative to OpenAI's: per row of the batch command, and per call alone (encode, authorize,
// send, decode and check).
// The server runs in a child process, so that its CPU is not counted.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { ModelClient } from '../core/providers/client';
import { sapEndpoint } from '../core/providers/endpoints/sap';
import type { EndpointSpec } from '../core/providers/endpoints/spec';
import { CLI, inTurns, measureNode, print, scratchFolder, TINY } from './measure.mjs';

const ROUNDS = 9;
const CALLS = TINY ? 10 : 2000;
const ROWS = TINY ? 10 : 30_000;
const IN_FLIGHT = 32;
const TEXT = 'The parcel arrived late, and the box was open. '.repeat(4);

const REPLIES = {
  token: { access_token: 't'.repeat(1500), expires_in: 7199 },
  completions: {
    id: 'chatcmpl-1',
    object: 'chat.completion',
    model: 'm',
    choices: [{ index: 0, message: { role: 'assistant', content: TEXT }, finish_reason: 'stop' }],
    usage: { prompt_tokens: 200, completion_tokens: 40, total_tokens: 240 },
  },
  responses: {
    id: 'resp_1',
    model: 'm',
    status: 'completed',
    output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: TEXT }] }],
    usage: { input_tokens: 200, output_tokens: 40, total_tokens: 240 },
  },
  converse: {
    output: { message: { role: 'assistant', content: [{ text: TEXT }] } },
    stopReason: 'end_turn',
    usage: { inputTokens: 200, outputTokens: 40, totalTokens: 240 },
  },
};

function serve(): void {
  const server = createServer((request, response) => {
    const [, operation] = /(\w+)(\?|$)/.exec(request.url ?? '') ?? [];
    request.resume().on('end', () => response.end(JSON.stringify(REPLIES[operation as keyof typeof REPLIES])));
  }).listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
  process.on('disconnect', () => process.exit());
}

function endpointsAt(baseUrl: string): Record<string, EndpointSpec> {
  const apiKey = { id: 'key' };
  return {
    openai: { protocol: 'chat', server: 'openai', baseUrl, apiKey },
    responses: { protocol: 'responses', server: 'openai', baseUrl, apiKey },
    azure: { protocol: 'chat', server: 'azure', baseUrl, apiKey },
    mistral: { protocol: 'chat', server: 'mistral', baseUrl, apiKey },
    sap: sapEndpoint({ server: 'sap', serviceKey: { id: 'sap' }, deploymentId: 'd1' }),
    bedrock: { protocol: 'converse', server: 'bedrock', baseUrl, region: 'us-east-1' },
  };
}

async function microsecondsPerCall(client: ModelClient): Promise<number> {
  const before = process.cpuUsage();
  let started = 0;
  const work = async (): Promise<void> => {
    while (started++ < CALLS) {
      const { failure } = await client.call({
        model: 'eu.vendor.model-v1:0',
        max_completion_tokens: 50,
        messages: [
          { role: 'system', content: TEXT },
          { role: 'user', content: `${started} ${TEXT.repeat(4)}` },
        ],
      });
      if (failure) throw new Error(failure.summary);
    }
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, work));
  const { user, system } = process.cpuUsage(before);
  return (user + system) / CALLS;
}

/** A measurement per adapter, in the order of `endpointsAt`. */
function throughBatch(url: string, serviceKey: string): (() => Promise<number>)[] {
  const cwd = scratchFolder();
  const Messages = [
    { role: 'system', content: TEXT },
    { role: 'user', content: '{{ text }}' },
  ];
  writeFileSync(join(cwd, 'p.json'), JSON.stringify({ Model: 'eu.vendor.model-v1:0', MaxTokens: 50, Messages }));
  writeFileSync(
    join(cwd, 'in.jsonl'),
    Array.from({ length: ROWS }, (_, row) => `{"text":"${row} ${TEXT.repeat(4)}"}\n`).join(''),
  );
  const http = (server: string): string[] => ['--server', server, '--base-url', url, '--api-key-env', 'KEY'];
  return [
    http('openai'),
    [...http('openai'), '--responses'],
    http('azure'),
    http('mistral'),
    ['--server', 'sap', '--deployment', 'd1', '--api-key-env', 'SERVICE_KEY'],
    ['--server', 'bedrock', '--base-url', url, '--region', 'us-east-1'],
  ].map((flags) => async () => {
    const args = [
      CLI,
      'batch',
      'in.jsonl',
      '--properties',
      'p.json',
      '--out',
      'out.jsonl',
      '--state',
      scratchFolder(),
      ...flags,
    ];
    return ((await measureNode(args, { cwd, env: { KEY: 'sk-key', SERVICE_KEY: serviceKey } })).cpuMs * 1000) / ROWS;
  });
}

async function measure(): Promise<void> {
  delete process.env.AWS_PROFILE;
  Object.assign(process.env, {
    AWS_ACCESS_KEY_ID: 'a',
    AWS_SECRET_ACCESS_KEY: 'b',
    AWS_SESSION_TOKEN: 'c'.repeat(900),
  });
  const server = fork(__filename, ['serve']);
  const url = `http://127.0.0.1:${(await once(server, 'message'))[0]}`;
  const serviceKey = JSON.stringify({ clientid: 'a', clientsecret: 'b', url, serviceurls: { AI_API_URL: url } });
  const runs = Object.entries(endpointsAt(url)).map(([name, endpoint]) => {
    const readSecret = async (): Promise<string> => (endpoint.serviceKey ? serviceKey : 'sk-key');
    return { name, client: new ModelClient(endpoint, { readSecret, timeoutMs: 10_000 }) };
  });
  const perCall = await inTurns(
    ROUNDS,
    ...runs.map(
      ({ client }) =>
        () =>
          microsecondsPerCall(client),
    ),
  );
  const perRow = await inTurns(3, ...throughBatch(url, serviceKey));
  for (const [index, { name }] of runs.entries()) {
    print({
      adapter: name,
      microsecondsPerRow: perRow[index],
      rowRatio: perRow[index] / perRow[0],
      callRatio: perCall[index] / perCall[0],
    });
  }
  await Promise.all(runs.map(({ client }) => client.close()));
  server.disconnect();
}

if (process.argv[2] === 'serve') serve();
else measure();
