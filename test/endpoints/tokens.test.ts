import { sapEndpoint } from '../../core/providers/endpoints/sap';
import { FAILURE_KINDS } from '../../core/providers/replies/failures';
import { fails, says } from '../support/fake-model';
import { CLIENT_SECRET, HI, useEndpoints } from './support';

const world = useEndpoints();
const sap = (readSecret?, more = {}) =>
  world.client(
    { ...sapEndpoint({ server: 'sap', serviceKey: { id: 'sap' }, deploymentId: 'd1' }), ...more },
    readSecret,
  );
const wave = (client) => Promise.all(Array.from({ length: 20 }, () => client.call(HI)));
const expired = fails(401, { message: 'Jwt is expired' });
const lastToken = () => world.model.requests.at(-1).headers.authorization;
const skipSeconds = (seconds) => jest.spyOn(Date, 'now').mockReturnValue(Date.now() + seconds * 1000);
afterEach(() => jest.restoreAllMocks());

test('each time that a token expires mid-run, all callers share one new token and retry once', async () => {
  const client = sap();
  for (const current of [1, 2, 3]) {
    world.model.reset();
    let refusals = 0;
    // Some refusals arrive after the new token has.
    world.model.reply(({ headers }) =>
      headers.authorization.endsWith(`-${current}`) ? says('Hello') : { ...expired, delayMs: 5 * refusals++ },
    );
    expect((await wave(client)).map(({ failure }) => failure)).toEqual(Array(20).fill(undefined));
    expect(world.tokens.issued).toBe(current);
    expect(world.model.requests).toHaveLength(current === 1 ? 20 : 40);
  }
});

test('a second 401 is unauthorized', async () => {
  world.model.reply(expired);
  expect((await sap().call(HI)).failure).toMatchObject({
    code: 'unauthorized',
    summary: expect.stringContaining('service key'),
  });
  expect([world.tokens.issued, world.model.requests.length]).toEqual([2, 2]);
});

test('a token is renewed before it expires', async () => {
  const client = sap();
  await wave(client);
  skipSeconds(7000);
  await wave(client);
  expect([world.tokens.issued, lastToken()]).toEqual([2, 'Bearer marked-token-2']);
});

test('while the token service fails, a token that is still good is used', async () => {
  const client = sap();
  await client.call(HI);
  skipSeconds(7000);
  world.tokens.script = [fails(503)];
  await wave(client);
  expect((await client.call(HI)).answer).toBeDefined();
  expect([world.tokens.requests.length, lastToken()]).toEqual([2, 'Bearer marked-token-1']);
});

test.each([[fails(503)], [fails(429)], [{ reset: true }], [{ body: {} }]])(
  'a passing failure of the token service is unbilled and worth more tries: %j',
  async (reply) => {
    const client = sap();
    world.tokens.script = [reply];
    const { tries, billed } = FAILURE_KINDS[(await client.call(HI)).failure.code];
    expect([tries >= 10, billed]).toEqual([true, false]);
    expect((await client.call(HI)).answer).toBeDefined();
  },
);

test('a refused client is unauthorized, and its secret is not quoted in any form', async () => {
  const description = `Bad secret ${CLIENT_SECRET}, sent as ${encodeURIComponent(CLIENT_SECRET)}`;
  world.tokens.script = [{ status: 400, body: { error: 'invalid_client', error_description: description } }];
  expect((await sap().call(HI)).failure).toMatchObject({
    code: 'unauthorized',
    detail: 'Bad secret <key>, sent as <key>',
  });
});

test('a failed secret read is tried again by the next call', async () => {
  const readSecret = jest.fn().mockRejectedValueOnce(new Error('Throttled')).mockResolvedValue('sk-1');
  const client = world.client({ apiKey: { id: 'openai' } }, readSecret);
  await expect(client.call(HI)).rejects.toThrow('Throttled');
  expect((await client.call(HI)).answer).toBeDefined();
});

test("the token service gets none of the endpoint's headers", async () => {
  await sap(undefined, { secretHeaders: { 'x-gate': { id: 'openai' } } }).call(HI);
  expect(world.model.requests[0].headers).toHaveProperty('x-gate');
  expect(Object.keys(world.tokens.requests[0].headers)).not.toContain('x-gate');
});

test("a service key is also read as Cloud Foundry's command line prints it", async () => {
  const client = sap(async () => JSON.stringify({ credentials: world.serviceKey }));
  expect((await client.call(HI)).answer).toBeDefined();
});

test.each([
  [{ serviceurls: {} }, 'The secret sap has no serviceurls.AI_API_URL'],
  [{ clientsecret: undefined }, 'The secret sap has no clientsecret'],
  [{ url: 'http://auth.invalid' }, 'auth.invalid over plain HTTP'],
])('a service key with %j is refused before anything is sent', async (change, message) => {
  await expect(sap(async () => JSON.stringify({ ...world.serviceKey, ...change })).call(HI)).rejects.toThrow(message);
  expect(world.tokens.requests).toEqual([]);
});

test('Entra gets the client credentials as a form', async () => {
  const entra = { tenantId: 'tenant', clientId: 'app', clientSecret: { id: 'entra' }, authorityHost: world.tokens.url };
  await world.client({ server: 'azure', entra }).call(HI);
  const scope = 'https://ai.azure.com/.default';
  expect(world.tokens.requests).toMatchObject([
    {
      path: '/tenant/oauth2/v2.0/token',
      form: { grant_type: 'client_credentials', client_id: 'app', client_secret: CLIENT_SECRET, scope },
    },
  ]);
});
