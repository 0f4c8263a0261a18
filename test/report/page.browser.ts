import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { numbered, promptOf, useBatch } from '../support/batch';
import { fails, says } from '../support/fake-model';
import { launchChromium } from './chromium';
import { HOSTILE, judging } from './support';

const desk = useBatch();
let browser;
/** Errors, breaches of the page's policy, and requests for anything but the page. */
let trouble;

beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());
afterEach(() => expect(trouble).toEqual([]));

async function reportOf(rows, flags: string[] = [], options = {}, reply: any = judging) {
  trouble = [];
  desk.model.reply(reply);
  desk.rows(rows);
  await desk.run(...flags);
  const url = pathToFileURL(join(desk.folder, 'out.report.html')).href;
  const page = await browser.newPage(options);
  page.setDefaultTimeout(10_000);
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('console', (message) => trouble.push(message.text()));
  page.on('request', (request) => request.url() !== url && trouble.push(request.url()));
  await page.goto(url);
  return page;
}

const idsOn = (page) => page.locator('td.id').allTextContents();

test('a plain run shows its verdict and its rows, and no empty sections', async () => {
  const page = await reportOf(['one']);
  expect(await page.locator('.verdict').textContent()).toBe('Succeeded');
  expect(await page.locator('h2').allTextContents()).toEqual(['Rows']);
});

test('a run with no rows still has a verdict', async () => {
  const page = await reportOf([], ['--allow-empty']);
  expect(await page.locator('header').textContent()).toMatch(/Succeeded0 rows/);
});

test('markup in prompts, answers, ids and errors is shown as text', async () => {
  const page = await reportOf([HOSTILE, `bad ${HOSTILE}`], ['--id', 'text', '--carry', 'text']);
  await page.locator('td.id button').first().click();
  expect(await page.locator('.details dd').first().textContent()).toBe(HOSTILE);
  expect(await page.locator('img').count()).toBe(0);
});

test('rows can be searched, and filtered by status', async () => {
  const page = await reportOf(['red apple', 'green apple', 'no apple', 'red pear'], ['--expect', 'ok=true']);
  await page.getByRole('searchbox').fill('APPLE');
  expect(await idsOn(page)).toEqual(['1', '2', '3']);
  await page.getByRole('button', { name: 'rejected' }).click();
  expect(await idsOn(page)).toEqual(['3']);
});

/** Row `n` should be labelled `c` and `n % 20`. Some get the next label, fail, or are cut off. */
function labelling(request) {
  const row = Number(promptOf(request).split(' ')[1]);
  if (row % 50 === 7) return fails(400, { code: 'context_length_exceeded' });
  if (row === 9) return says('{"label": "half a thou', { choice: { finish_reason: 'length' } });
  return says(JSON.stringify({ label: `c${(row % 40 === 0 ? row + 1 : row) % 20}`, score: row * 10 }));
}

const labelled = (more: string[] = [], options = {}) =>
  reportOf(
    numbered(200),
    ['--expect', 'label=c{{ text | split: " " | last | modulo: 20 }}', ...more],
    options,
    labelling,
  );
const expectIds = async (page, ids) => {
  await page.getByText(`${ids.length} of ${ids.length} row`, { exact: false }).last().waitFor();
  expect(await idsOn(page)).toEqual(ids);
};

test('a cause, a confusion, a value and a bar each lead to their rows, and the filter survives Back and a reload', async () => {
  const page = await labelled();
  await page.getByRole('link', { name: /too large/ }).click();
  await expectIds(page, ['8', '58', '108', '158']);
  await page.getByRole('link', { name: 'Expected c0 got c1' }).click();
  await expectIds(page, ['1', '41', '81', '121', '161']);
  expect(await page.locator('.rows tbody tr').first().locator('.label').allTextContents()).toEqual(['c0', 'c1']);
  await page.goBack();
  await expectIds(page, ['8', '58', '108', '158']);

  await page.getByRole('region', { name: 'Fields' }).getByRole('link', { name: 'c1', exact: true }).click();
  await page.getByText('15 of 15 rows').waitFor();
  await page.getByRole('link', { name: '0 to under 200: 18', exact: true }).click();
  await page.getByText('15 of 18 rows').waitFor();
  await page.getByRole('button', { name: 'Clear' }).click();
  await page.getByRole('searchbox').fill('too_large');
  await page.reload();
  await expectIds(page, ['8', '58', '108', '158']);
});

test('classes come with precision and recall, the worst first', async () => {
  const page = await labelled();
  const first = page.locator('.scores tbody tr').first().locator('td');
  expect(await first.allTextContents()).toEqual(['c0', '10', '100%', '50%']);
  await page.getByRole('button', { name: 'Precision' }).click();
  expect(await first.allTextContents()).toEqual(['c1', '10', '66.7%', '100%']);
});

test('repairs and fallbacks are counted, and lead to their rows', async () => {
  desk.properties({ ResponseFormat: { type: 'json_object' } });
  const reply = ({ body: { model, messages } }) => {
    if (messages[0].content === 'JSON down' && model !== 'gpt-4o') return fails(404, { code: 'model_not_found' });
    return says(messages[0].content === 'JSON prose' && messages.length === 1 ? 'Sure!' : '{}');
  };
  const page = await reportOf(
    ['JSON prose', 'JSON down'],
    ['--fallback-model', 'gpt-4o', '--concurrency', '1'],
    {},
    reply,
  );
  await page.getByRole('link', { name: '50% of the answers' }).click();
  await expectIds(page, ['1']);
  await page.getByRole('link', { name: 'gpt-4o' }).click();
  await page.locator('td.id').getByText('2').waitFor();
  expect(await idsOn(page)).toEqual(['2']);
});

test('a truncated row shows what the model said', async () => {
  const page = await labelled();
  await page.getByRole('button', { name: /^\W*10$/ }).click();
  expect(await page.locator('.details').textContent()).toContain('{"label": "half a thou');
});

test.each([
  ['3%', '5 rows failed, which is within the tolerance of 3% (6 rows).'],
  ['4', '5 rows failed, which is more than the tolerance of 4 rows.'],
])('the tolerance of %s is named', async (tolerance, sentence) => {
  const page = await labelled(['--tolerate', tolerance]);
  expect(await page.locator('.tolerance').textContent()).toBe(sentence);
});

test('the keyboard reaches the values of bars, and the first row that Show more adds', async () => {
  const page = await labelled();
  await page.locator('.histogram button').first().focus();
  await page
    .locator('.readout')
    .getByText(/ms: \d+/)
    .waitFor();
  await page.getByRole('button', { name: 'Show more' }).press('Enter');
  expect(await page.locator(':focus').textContent()).toBe('16');
});

test('an empty search in a sample says where the rest is', async () => {
  desk.properties({ Temperature: 0 });
  const page = await reportOf(Array(20_001).fill('same'));
  await page.getByRole('searchbox').fill('other');
  expect(await page.locator('output').textContent()).toMatch(
    /^No row matches on this page. The other 19,\d+ are in out.flat.jsonl/,
  );
});

test('a short run that used its burst claims no breach of the quota', async () => {
  const headers = { 'x-ratelimit-limit-requests': '600', 'x-ratelimit-remaining-requests': '590' };
  const page = await reportOf(numbered(150), [], {}, { ...says('ok'), headers, delayMs: 1600 });
  const note = await page.getByRole('img', { name: /Requests a minute/ }).getAttribute('aria-label');
  expect(note).toMatch(/: 150 in [\d.]+ s, with the burst that the quota of 600 a minute allows$/);
});

test.each([
  ['light', 1120],
  ['dark', 360],
])('axe finds no fault in the %s at %i pixels', async (colorScheme, width) => {
  const page = await labelled(['--rpm', '2400', '--budget-tokens', '3000'], {
    colorScheme,
    viewport: { width, height: 800 },
  });
  await page.getByRole('link', { name: 'Expected c0 got c1' }).click();
  await page.locator('td.id button').first().click();
  await page.evaluate(axe.source);
  expect(await page.evaluate('axe.run().then(({ violations }) => violations)')).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
});

test('every section fits a phone, in the dark', async () => {
  const rows = [...numbered(50), `bad ${'x'.repeat(500)}`, 'no'];
  const flags = ['--rpm', '600', '--budget-usd', '1', '--expect', 'ok=true'];
  const page = await reportOf(rows, flags, { viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
  await page
    .getByRole('img', { name: /Requests a minute.*your ceiling of 600/ })
    .locator('canvas')
    .waitFor();
  expect(await page.locator('h2').allTextContents()).toEqual([
    'Pace and spend',
    'Errors',
    'Expectations',
    'Fields',
    'Rows',
  ]);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
});

test('a chart gives its values at a time to the pointer and to the keyboard', async () => {
  const page = await reportOf(numbered(50), ['--rpm', '600']);
  const chart = page.getByRole('img', { name: /Requests a minute/ });
  await chart.locator('.u-over').hover();
  await chart.getByText(/^0:0[1-9]$/).waitFor();
  expect(await chart.textContent()).toMatch(/0:0\dAnswers\d+/);
  await page.getByRole('slider', { name: /Requests a minute/ }).press('ArrowRight');
  await chart.getByText('0:01').waitFor();
});
