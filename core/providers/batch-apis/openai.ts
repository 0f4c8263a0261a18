import { PassThrough } from 'node:stream';
import type { JsonObject } from '../../json';
import type { Connection } from '../connection';
import type { BatchApiSpec } from '../endpoints/batch-api';
import { baseUrlOf, serverOf } from '../endpoints/endpoint';
import type { EndpointSpec } from '../endpoints/spec';
import { pathUnder } from '../endpoints/urls';
import type { HttpRequest } from '../http/transport';
import { postJson } from '../protocols/wire';
import { type Failure, NoAnswerError } from '../replies/failures';
import { jsonLines, jsonOf, USER_AGENT } from './replies';
import type { BatchResult, BatchService, BatchStatus, Submission } from './service';

interface Listed {
  id: string;
  created_at?: number | string;
  filename?: string;
  input_file_id?: string;
}

interface Batch {
  status?: string;
  output_file_id?: string | null;
  error_file_id?: string | null;
  request_counts?: { completed?: number; failed?: number } | null;
  errors?: { data?: { code?: string; message?: string }[] } | null;
}

interface ResultLine {
  custom_id: string;
  response?: { status_code: number; body: unknown } | null;
  error?: { code?: string } | null;
}

const STATES: Readonly<Record<string, BatchStatus['state']>> = {
  cancelling: 'cancelling',
  completed: 'completed',
  expired: 'cut_short',
  cancelled: 'cut_short',
  failed: 'failed',
};
const NEVER_RUN = /^batch_(expired|cancelled)$/;
/** How far the provider's clock may be behind ours. */
const CLOCK_SKEW_MS = 24 * 3_600_000;

/** OpenAI's Files and Batches, which Azure also serves. */
export class OpenAiBatches implements BatchService {
  public readonly url: URL;
  private readonly isAzure: boolean;
  /** The API path that each line of a batch names. */
  private readonly route: string;

  public constructor(
    endpoint: EndpointSpec,
    private readonly spec: BatchApiSpec,
    private readonly connection: Connection,
  ) {
    this.isAzure = serverOf(endpoint).batchApi === 'azure';
    this.url = baseUrlOf(endpoint);
    // Files and batches belong to an Azure resource, not to one of its deployments.
    if (this.isAzure) this.url.pathname = this.url.pathname.replace(/\/deployments\/[^/]+$/, '');
    const chatRoute = this.isAzure ? '/chat/completions' : '/v1/chat/completions';
    this.route = endpoint.protocol === 'responses' ? '/v1/responses' : chatRoute;
  }

  public line(id: string, body: JsonObject): JsonObject {
    const model = this.spec.deployment ?? body.model;
    return { custom_id: id, method: 'POST', url: this.route, body: { ...body, model } };
  }

  public async upload({ name }: Submission, lines: Buffer): Promise<string> {
    const form = new FormData();
    form.set('purpose', 'batch');
    form.set('file', new Blob([lines as Buffer<ArrayBuffer>]), `${name}.jsonl`);
    const encoded = new Response(form);
    // Buffered, so that it can be sent again with renewed credentials.
    const body = Buffer.from(await encoded.arrayBuffer());
    const headers = { ...USER_AGENT, ...Object.fromEntries(encoded.headers) };
    return (await this.send<Listed>({ ...this.request('POST', '/files'), headers, body })).id;
  }

  public findUpload(batch: Submission): Promise<string | undefined> {
    return this.search('/files', { purpose: 'batch' }, batch, ({ filename }) => filename === `${batch.name}.jsonl`);
  }

  public async create({ name, file }: Submission): Promise<string | undefined> {
    if (this.isAzure) {
      const { status = '' } = await this.send<Batch>(this.request('GET', `/files/${file}`));
      if (/^(pending|uploaded|running)$/i.test(status)) return undefined;
    }
    // Azure wants this endpoint for every batch, and picks the API from each line's own URL.
    const endpoint = this.isAzure ? '/chat/completions' : this.route;
    const body = { input_file_id: file, endpoint, completion_window: '24h', metadata: { name } };
    return (await this.send<Listed>(postJson(this.url.origin, pathUnder(this.url, '/batches'), body))).id;
  }

  public find(batch: Submission): Promise<string | undefined> {
    return this.search('/batches', { limit: '100' }, batch, (listed) => listed.input_file_id === batch.file);
  }

  public async status({ id }: Submission): Promise<BatchStatus> {
    const batch = await this.send<Batch>(this.request('GET', `/batches/${id}`));
    const state = STATES[batch.status?.toLowerCase() ?? ''] ?? 'working';
    // A file's id may be absent, null or empty.
    const outputs = [batch.output_file_id, batch.error_file_id].flatMap((file) => file || []);
    if (state === 'failed') return { state, outputs, failure: this.connection.redact(failureOf(batch)) };
    const { completed = 0, failed = 0 } = batch.request_counts ?? {};
    // An expired or cancelled batch may count rows as failed without writing a line for them.
    return { state, outputs, counted: state === 'completed' ? completed + failed : completed };
  }

  public async cancel({ id }: Submission): Promise<void> {
    await this.send(this.request('POST', `/batches/${id}/cancel`));
  }

  public async *results(output: string): AsyncIterable<BatchResult> {
    const content = new PassThrough();
    this.connection.send(this.request('GET', `/files/${output}/content`), content).then(
      ({ failure }) => (failure ? content.destroy(new NoAnswerError(failure)) : content.end()),
      (error) => content.destroy(error),
    );
    for await (const { custom_id: id, response, error } of jsonLines<ResultLine>(output, content)) {
      if (NEVER_RUN.test(error?.code ?? '')) yield { id };
      else if (response) yield { id, reply: { status: response.status_code, body: response.body ?? { error } } };
      else yield { id, reply: { status: /timeout|server/.test(error?.code ?? '') ? 500 : 400, body: { error } } };
    }
  }

  public async removeFiles({ file, keepsOutputs }: Submission, outputs: string[]): Promise<void> {
    for (const each of [file ?? [], keepsOutputs ? [] : outputs].flat()) {
      const { failure } = await this.connection.send(this.request('DELETE', `/files/${each}`));
      if (failure && failure.code !== 'not_found') throw new NoAnswerError(failure);
    }
  }

  /** The lists have no filter, so this pages back to before the batch began. */
  private async search(
    path: string,
    query: Record<string, string>,
    { startedAt }: Submission,
    isOurs: (listed: Listed) => boolean,
  ): Promise<string | undefined> {
    const isOld = ({ created_at: time }: Listed) => typeof time === 'number' && time * 1000 < startedAt - CLOCK_SKEW_MS;
    for (let page = query; ; ) {
      const request = this.request('GET', path, page);
      const { data = [], has_more: hasMore } = await this.send<{ data?: Listed[]; has_more?: boolean }>(request);
      const ours = data.find(isOurs);
      // OpenAI lists the newest first; Azure does not say.
      if (ours || !hasMore || data.length === 0 || (!this.isAzure && data.every(isOld))) return ours?.id;
      page = { ...query, after: (data.at(-1) as Listed).id };
    }
  }

  private request(method: HttpRequest['method'], path: string, query: Record<string, string> = {}): HttpRequest {
    const url = new URL(this.url);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    return { method, origin: url.origin, path: pathUnder(url, path), headers: USER_AGENT };
  }

  private async send<Body>(request: HttpRequest): Promise<Body> {
    return jsonOf(await this.connection.send(request));
  }
}

function failureOf({ errors }: Batch): Failure {
  const { code, message: detail } = errors?.data?.[0] ?? {};
  return code === 'token_limit_exceeded'
    ? { code: 'throttled', summary: "The provider's batch queue is full; try again later", detail, isQueueFull: true }
    : { code: 'bad_request', summary: 'The provider refused a batch; correct what it names', detail };
}
