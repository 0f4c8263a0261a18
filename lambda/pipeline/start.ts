import { isUtf8 } from 'node:buffer';
import pMap from 'p-map';
import { startOnce } from '../../core/aws/executions';
import { S3Store, s3Client } from '../../core/aws/s3-store';
import type { ActionSpec } from '../../core/contracts/action';
import { decodeVariables, type VariableTexts } from '../../core/contracts/user-parameters';
import type { Archive } from '../../core/datasets/archive';
import { LIMITS, sizeInWords } from '../../core/datasets/limits';
import type { SourceFile } from '../../core/datasets/rows';
import { utf8Chunks } from '../../core/datasets/text';
import { UserError } from '../../core/errors';
import { PIPELINE_INBOX } from '../../core/storage/layout';
import { readRecord, type Store } from '../../core/storage/store';
import { type PipelineJob, readArtifact } from './artifacts';
import { clientsFor } from './job-access';
import type { ActionResult } from './report';

const UPLOADS_AT_ONCE = 8;

/** Posts the run's variables and dataset to the job's inbox, which keeps them out of its history, and starts it. */
export async function start(action: ActionSpec, job: PipelineJob, deadline: AbortSignal): Promise<ActionResult> {
  const texts = await readRecord<VariableTexts>(new S3Store(s3Client(), action.texts.bucket), action.texts.key, 1);
  const { UserParameters } = job.data.actionConfiguration.configuration;
  const { pipelineExecution, variables } = decodeVariables(texts as VariableTexts, UserParameters);

  let last: { name: string; archive: Archive } | undefined;
  const open = async (name: string): Promise<Archive> => {
    if (last?.name !== name) last = { name, archive: await readArtifact(job, name) };
    return last.archive;
  };
  let room = LIMITS.rowBytes;
  for (const [name, { artifact, path }] of Object.entries(action.files)) {
    const bytes = await readText((await open(artifact)).file(path), room);
    room -= bytes.length;
    variables[name] = bytes.toString();
  }
  const rows = action.dataset && (await open(action.dataset.artifact)).dataset(action.dataset.path);

  const clients = await clientsFor(action, job.id);
  const folder = `${PIPELINE_INBOX}${new Date().toISOString()}_${job.id}/`;
  const inbox = {
    variables: `${folder}variables.json`,
    dataset: action.dataset && `${folder}dataset/${action.dataset.path.split('/').at(-1)}`,
  };
  await clients.store.write(inbox.variables, JSON.stringify(variables));
  await post(clients.store, `${folder}dataset/`, rows ?? [], deadline);

  // Once the action has failed for want of time, nothing may be bought for it.
  deadline.throwIfAborted();
  // A Retry belongs to the same pipeline execution, so it asks the same and gets the stored answers.
  const execution = await startOnce(clients.sfn, clients.stateMachine, `pipeline-${job.id}`, {
    job: clients.job,
    inbox,
    fresh: false,
    pipelineExecutionId: pipelineExecution,
  });
  return { kind: 'running', execution, failures: 0 };
}

async function readText(file: SourceFile, room: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of utf8Chunks(file)) {
    bytes += chunk.length;
    if (bytes > room) {
      throw new UserError(
        `${file.name} takes the action's files over ${sizeInWords(LIMITS.rowBytes)}, which no prompt holds; make it a dataset instead`,
      );
    }
    chunks.push(chunk);
  }
  const text = Buffer.concat(chunks);
  if (!isUtf8(text))
    throw new UserError(`${file.name} is not UTF-8 text; convert it in the step that builds the artifact`);
  return text;
}

async function post(store: Store, folder: string, files: SourceFile[], signal: AbortSignal): Promise<void> {
  await pMap(files, (file) => store.upload(folder + file.name, file.stream() as AsyncIterable<Buffer>), {
    concurrency: UPLOADS_AT_ONCE,
    signal,
  });
}
