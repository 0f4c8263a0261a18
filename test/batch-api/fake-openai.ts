import { echo, jsonLines } from '../support/batch';
import { fails } from '../support/fake-model';
import { serve } from '../support/http';

const notFound = fails(404);

/**
 * Our own Files, Batches and Chat Completions, as OpenAI or Azure documents them. A batch ends at its second poll,
 * unless `onPoll` says otherwise.
 */
export async function startFakeOpenAi() {
  let lastId = 0;
  const fake = {
    files: new Map<string, any>(),
    batches: [] as any[],
    requests: [] as any[],
    /** The bodies of live calls. */
    live: [] as any[],
    /** The lines that batches have answered, and charged for. */
    charged: [] as any[],
    /** From a line to its reply, or to nothing to leave it out of the output. */
    answer: echo as any,
    onPoll: (batch): unknown => batch.polls > 1 && fake.end(batch),
    /** How many rows a batch has answered when it is cancelled. */
    doneAtCancel: 1,
    /** Sees each request with `act`, which handles it, and returns the reply. */
    intercept: (_request, act) => act(),

    end(batch, status = 'completed', done = batch.lines.length) {
      const results = batch.lines.flatMap((line, index) => {
        if (index >= done) return { custom_id: line.custom_id, response: null, error: { code: `batch_${status}` } };
        const reply = fake.answer(line);
        if (reply && !reply.status) fake.charged.push(line);
        const response = reply && { status_code: reply.status ?? 200, body: reply.body };
        return response ? { custom_id: line.custom_id, response, error: null } : [];
      });
      const fileOf = (isGood) => {
        const lines = results.filter(({ response }) => (response?.status_code === 200) === isGood).reverse();
        return lines.length ? addFile({ text: lines.map((line) => `${JSON.stringify(line)}\n`).join('') }).id : '';
      };
      const completed = results.filter(({ response }) => response?.status_code === 200).length;
      batch.request_counts = { total: batch.lines.length, completed, failed: results.length - completed };
      Object.assign(batch, { status, output_file_id: fileOf(true), error_file_id: fileOf(false) });
    },
    fail: (batch, code, message = 'No') =>
      Object.assign(batch, { status: 'failed', errors: { data: [{ code, message }] } }),
    /** The prompts of each batch. */
    submitted: () => fake.batches.map(({ lines }) => lines.map(({ body }) => body.messages.at(-1).content)),
  };

  function addFile(fields) {
    const file = { id: `file-${++lastId}`, created_at: Math.floor(Date.now() / 1000), status: 'pending', ...fields };
    fake.files.set(file.id, file);
    return file;
  }

  /** Newest first, and two to a page so that paging is needed. */
  function page(items, after) {
    const rest = items.toReversed().slice(items.toReversed().findIndex(({ id }) => id === after) + 1);
    return { body: { data: rest.slice(0, 2), has_more: rest.length > 2 } };
  }

  function create(body, isAzure) {
    const file = fake.files.get(body.input_file_id);
    if (!file || (isAzure && file.status !== 'processed')) return fails(400, { message: 'The file is not ready' });
    const lines = jsonLines(file.text);
    const batch = { ...body, id: `batch_${++lastId}`, status: isAzure ? 'Validating' : 'validating', lines, polls: 0 };
    fake.batches.push(batch);
    if (new Set(lines.map((line) => line.body.model)).size > 1) fake.fail(batch, 'mismatched_model');
    if (new Set(lines.map((line) => line.custom_id)).size < lines.length) fake.fail(batch, 'duplicate_custom_id');
    const isServed = (url) => url === body.endpoint || (isAzure && url === '/v1/responses');
    if (isAzure && body.endpoint !== '/chat/completions') fake.fail(batch, 'invalid_endpoint');
    if (!lines.every((line) => isServed(line.url))) fake.fail(batch, 'mismatched_url');
    return { body: { id: batch.id } };
  }

  function route({ method, path, body }) {
    const { pathname, searchParams } = new URL(path, 'http://fake');
    if (pathname.endsWith('/chat/completions')) return fake.live.push(body) && echo({ body });
    const [, kind, id, action = ''] = /^(?:\/openai)?(?:\/v1)?\/(\w+)(?:\/([\w-]+))?(\/\w+)?$/.exec(pathname) ?? [];
    const file = fake.files.get(id);
    const batch = fake.batches.find((each) => each.id === id);
    if (id && !file && !batch) return notFound;
    switch (`${method} ${kind}${id ? '/id' : ''}${action}`) {
      case 'POST files':
        return { body: { id: addFile(body).id } };
      case 'GET files':
        return page([...fake.files.values()], searchParams.get('after'));
      case 'GET files/id': {
        const { status } = file;
        file.status = 'processed';
        return { body: { id, status } };
      }
      case 'GET files/id/content':
        return { body: file.text };
      case 'DELETE files/id':
        return { body: { deleted: fake.files.delete(id) } };
      case 'POST batches':
        return create(body, pathname.startsWith('/openai'));
      case 'GET batches':
        return page(fake.batches, searchParams.get('after'));
      case 'GET batches/id':
        batch.polls++;
        if (batch.status === 'cancelling' && batch.polls > 1) fake.end(batch, 'cancelled', fake.doneAtCancel);
        else if (/validating/i.test(batch.status)) fake.onPoll(batch);
        return { body: { ...batch, lines: undefined } };
      case 'POST batches/id/cancel':
        Object.assign(batch, { status: 'cancelling', polls: 0 });
        return { body: { id } };
      default:
        return notFound;
    }
  }

  const server = await serve(async ({ method, url: path, headers }, raw, response) => {
    const request = { method, path, headers, body: await parse(raw, headers['content-type']) };
    fake.requests.push(request);
    const reply = await fake.intercept(request, () => route(request));
    if (reply.hang) return;
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/json' });
    response.end(typeof reply.body === 'string' ? reply.body : JSON.stringify(reply.body));
  });
  return Object.assign(fake, server);
}

async function parse(raw, type = '') {
  if (!type.startsWith('multipart/')) return raw.length > 0 ? JSON.parse(raw.toString()) : undefined;
  const { file, ...fields }: any = Object.fromEntries(
    await new Response(raw, { headers: { 'content-type': type } }).formData(),
  );
  return { ...fields, filename: file.name, type: file.type, text: await file.text() };
}
