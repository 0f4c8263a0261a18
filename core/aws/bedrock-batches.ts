import type { JsonObject } from '../json';
import { jsonLines, jsonOf, USER_AGENT } from '../providers/batch-apis/replies';
import type { BatchResult, BatchService, BatchStatus, Submission } from '../providers/batch-apis/service';
import type { Connection } from '../providers/connection';
import { type BatchApiSpec, S3_LOCATION } from '../providers/endpoints/batch-api';
import { regionOf } from '../providers/endpoints/endpoint';
import type { EndpointSpec } from '../providers/endpoints/spec';
import { awsUrlOverride, pathUnder } from '../providers/endpoints/urls';
import type { HttpRequest } from '../providers/http/transport';
import { postJson } from '../providers/protocols/wire';
import { type Failure, NoAnswerError } from '../providers/replies/failures';
import { S3Store, s3Client, statusOf } from './s3-store';

interface Job {
  jobArn: string;
  jobName: string;
  status: string;
  message?: string;
  successRecordCount?: number;
}

interface ResultLine {
  recordId: string;
  modelOutput?: unknown;
  error?: { errorCode?: number | string; errorMessage?: string };
}

const STATES: Readonly<Record<string, BatchStatus['state']>> = {
  Stopping: 'cancelling',
  Completed: 'completed',
  PartiallyCompleted: 'cut_short',
  Stopped: 'cut_short',
  Expired: 'cut_short',
  Failed: 'failed',
};
const TIMEOUT_HOURS = 24;

/** Bedrock's model invocation jobs, which read and write in S3. */
export class BedrockBatches implements BatchService {
  public readonly url: URL;
  private readonly files: S3Store;

  public constructor(
    endpoint: EndpointSpec,
    private readonly spec: BatchApiSpec,
    private readonly connection: Connection,
  ) {
    const region = regionOf(endpoint);
    const [, bucket = '', prefix] = S3_LOCATION.exec(spec.location ?? '') ?? [];
    this.url = awsUrlOverride('BEDROCK') ?? new URL(`https://bedrock.${region}.amazonaws.com`);
    this.files = new S3Store(s3Client(region), bucket, prefix && `${prefix}/`);
  }

  public line(id: string, body: JsonObject): JsonObject {
    return { recordId: id, modelInput: body };
  }

  public async upload({ name }: Submission, lines: Buffer): Promise<string> {
    const file = `${name}/input/rows.jsonl`;
    await this.files.write(file, lines).catch(this.failInS3);
    return file;
  }

  public async findUpload({ name }: Submission): Promise<string | undefined> {
    return (await this.files.list(`${name}/input/`).catch(this.failInS3))[0]?.key;
  }

  public async create({ name, model, file = '' }: Submission): Promise<string> {
    const request = postJson(this.url.origin, pathUnder(this.url, '/model-invocation-job'), {
      jobName: name,
      clientRequestToken: name,
      roleArn: this.spec.serviceRole,
      modelId: model,
      modelInvocationType: 'Converse',
      inputDataConfig: { s3InputDataConfig: { s3InputFormat: 'JSONL', s3Uri: this.files.address(file) } },
      outputDataConfig: { s3OutputDataConfig: { s3Uri: this.files.address(`${name}/output/`) } },
      timeoutDurationInHours: TIMEOUT_HOURS,
    });
    return jsonOf<Job>(await this.connection.send(request)).jobArn;
  }

  public async find({ name }: Submission): Promise<string | undefined> {
    for (let page = ''; ; ) {
      const { invocationJobSummaries: jobs = [], nextToken } = await this.send<{
        invocationJobSummaries?: Job[];
        nextToken?: string;
      }>('GET', `/model-invocation-jobs?nameContains=${name}${page}`);
      const ours = jobs.find(({ jobName }) => jobName === name);
      if (ours || !nextToken) return ours?.jobArn;
      page = `&nextToken=${encodeURIComponent(nextToken)}`;
    }
  }

  public async status(batch: Submission): Promise<BatchStatus> {
    const { status, message, successRecordCount: counted } = await this.send<Job>('GET', pathOf(batch));
    const state = STATES[status] ?? 'working';
    if (state === 'working' || state === 'cancelling') return { state, outputs: [] };
    const written = await this.files.list(`${batch.name}/output/`).catch(this.failInS3);
    const outputs = written.map(({ key }) => key).filter((key) => key.endsWith('.jsonl.out'));
    const failure: Failure = {
      code: 'bad_request',
      summary: 'Bedrock failed a batch; correct what it names',
      detail: message,
    };
    return state === 'failed'
      ? { state, outputs, failure: this.connection.redact(failure) }
      : { state, outputs, counted };
  }

  public async cancel(batch: Submission): Promise<void> {
    await this.send('POST', `${pathOf(batch)}/stop`);
  }

  public async *results(output: string): AsyncIterable<BatchResult> {
    try {
      const lines = jsonLines<ResultLine>(output, await this.files.stream(output));
      for await (const { recordId: id, modelOutput, error } of lines) {
        if (error)
          yield { id, reply: { status: Number(error.errorCode) || 400, body: { message: error.errorMessage } } };
        else yield { id, reply: modelOutput ? { status: 200, body: modelOutput } : undefined };
      }
    } catch (error) {
      this.failInS3(error);
    }
  }

  public removeFiles({ name, keepsOutputs }: Submission): Promise<void> {
    return this.files.remove(keepsOutputs ? `${name}/input/` : `${name}/`).catch(this.failInS3);
  }

  private async send<Body>(method: HttpRequest['method'], path: string): Promise<Body> {
    const request = { method, origin: this.url.origin, path: pathUnder(this.url, path), headers: USER_AGENT };
    return jsonOf(await this.connection.send(request));
  }

  private readonly failInS3 = (error: unknown): never => {
    const status = statusOf(error) ?? 500;
    const cause = `${this.files.address('')} cannot be used (${(error as Error).name})`;
    throw new NoAnswerError(
      status >= 500
        ? { code: 'server_error', summary: `${cause}; try again later` }
        : { code: 'forbidden', summary: `${cause}; check the bucket's name and Region, and the rights to it` },
    );
  };
}

function pathOf({ id = '' }: Submission): string {
  return `/model-invocation-job/${encodeURIComponent(id)}`;
}
