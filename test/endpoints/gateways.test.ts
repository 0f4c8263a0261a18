import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { generate } from 'selfsigned';
import { sapEndpoint } from '../../core/providers/endpoints/sap';
import { completion } from '../support/fake-model';
import { HI, secret, useEndpoints } from './support';

const world = useEndpoints();
let key: string;
let cert: string;
beforeAll(async () => {
  const extensions: any = [
    { name: 'basicConstraints', cA: true },
    { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] },
  ];
  ({ private: key, cert } = await generate([{ name: 'commonName', value: 'test' }], {
    algorithm: 'sha256',
    extensions,
  }));
});

const servers: any[] = [];
afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

async function listen(server, scheme) {
  servers.push(server.listen(0, '127.0.0.1'));
  await once(server, 'listening');
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

function startTls(body, options = {}) {
  return listen(
    createTlsServer({ key, cert, ...options }, (_, response) => response.end(JSON.stringify(body))),
    'https',
  );
}

async function startProxy() {
  const tunnels: string[] = [];
  const server = createServer().on('connect', ({ url = '', headers }, socket) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa('ann:marked-password')}`) {
      return void socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    }
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(Number(url.split(':')[1]), '127.0.0.1'), socket, () => {});
  });
  world.cloud.aws.secrets.set('proxy', { value: 'ann:marked-password' });
  return { url: await listen(server, 'http'), tunnels };
}

test('a private certificate is trusted only with its CA bundle', async () => {
  const baseUrl = await startTls(completion('Hello'));
  expect((await world.client({ baseUrl }).call(HI)).failure.summary).toContain('CA bundle');
  expect((await world.client({ baseUrl, caBundle: cert }).call(HI)).answer).toBeDefined();
});

test('a deployed completion goes through a proxy with a password to a private certificate', async () => {
  const [baseUrl, { url, tunnels }] = await Promise.all([startTls(completion('Hello')), startProxy()]);
  const { status } = await world.deploy((stack) => ({
    endpoint: world.endpoint(stack, { baseUrl, caBundle: cert, proxy: { url, credentials: secret(stack, 'proxy') } }),
  }));
  expect([status, tunnels]).toEqual(['CREATE_COMPLETE', [new URL(baseUrl).host]]);
});

test("the token service is reached through the proxy too, and neither host sees the proxy's password", async () => {
  const { url, tunnels } = await startProxy();
  const spec = sapEndpoint({ server: 'sap', serviceKey: { id: 'sap' }, deploymentId: 'd1' });
  await world.client({ ...spec, proxy: { url, credentials: { id: 'proxy' } } }).call(HI);
  const arrived = [...world.tokens.requests, ...world.model.requests].map(({ headers }) => headers);
  expect(arrived.map(({ host }) => host)).toEqual(tunnels);
  expect(arrived.map((headers) => headers['proxy-authorization'])).toEqual([undefined, undefined]);
});

test("a proxy's refusal names the proxy", async () => {
  const { url } = await startProxy();
  const { failure } = await world.client({ proxy: { url } }).call(HI);
  expect(failure).toMatchObject({
    code: 'unauthorized',
    summary: expect.stringMatching(/through the proxy .*HTTP 407/),
  });
});

test('an x509 service key signs in with its certificate', async () => {
  const certurl = await startTls({ access_token: 'by-certificate' }, { requestCert: true, ca: cert });
  const serviceKey = { ...world.serviceKey, clientsecret: undefined, certificate: cert, key, certurl };
  const spec = sapEndpoint({ server: 'sap', serviceKey: { id: 'sap' }, deploymentId: 'd1' });
  await world.client({ ...spec, caBundle: cert }, async () => JSON.stringify(serviceKey)).call(HI);
  expect(world.model.requests[0].headers.authorization).toBe('Bearer by-certificate');
});
