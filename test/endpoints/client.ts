import { ModelClient } from '../../core/providers/client';
import { checkRequest } from '../../core/providers/endpoints/check-request';
import { readAnswer } from '../../core/providers/replies/answer';
import { startFakeModel } from '../support/fake-model';

export const KEY = 'sk-marked/0123456789abcdefXYZ';
export const HI = { model: 'm', messages: [{ role: 'user', content: 'Hi' }] };

export const withSchema = (schema, more = {}) => ({
  response_format: { type: 'json_schema', json_schema: { name: 'answer', schema, ...more } },
});

/** Single calls to a fake model, with no stack around them. */
export function useClient() {
  const clients: ModelClient[] = [];
  const world = {
    model: undefined as unknown as Awaited<ReturnType<typeof startFakeModel>>,

    client({ key = KEY, timeoutMs = 10_000, maxReplyBytes, ...spec }: any = {}) {
      const endpoint = { protocol: 'chat', baseUrl: world.model.baseUrl, apiKey: { variable: 'KEY' }, ...spec };
      const client = new ModelClient(endpoint, { readSecret: async () => key, timeoutMs, maxReplyBytes });
      clients.push(client);
      return { client, request: (properties = {}) => checkRequest(endpoint, { ...HI, ...properties }).request };
    },

    /** The outcome of one call that gets `reply`, with the answer as users read it and the body that was sent. */
    async call(reply, properties = {}, spec = {}, options?): Promise<any> {
      world.model.reply(reply);
      const { client, request } = world.client(spec);
      const outcome = await client.call(request(properties), options);
      const read = outcome.answer && readAnswer(JSON.parse(outcome.answer.text));
      return { ...outcome, read, sent: world.model.requests.at(-1)?.body };
    },
  };
  beforeEach(async () => {
    world.model = await startFakeModel();
  });
  afterEach(async () => {
    await Promise.all(clients.splice(0).map((client) => client.close()));
    world.model.close();
  });
  return world;
}
