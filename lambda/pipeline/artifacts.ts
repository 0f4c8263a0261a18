import type { Readable } from 'node:stream';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import type { CodePipelineEvent } from 'aws-lambda';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { ARTIFACT_LIMITS, Archive } from '../../core/datasets/archive';
import { sizeInWords } from '../../core/datasets/limits';
import { UserError } from '../../core/errors';

export type PipelineJob = CodePipelineEvent['CodePipeline.job'];

/** Artifacts are read and written with the event's credentials, so the function itself has no right to their bucket. */
function artifactClient({ data }: PipelineJob): S3Client {
  const { accessKeyId, secretAccessKey, sessionToken } = data.artifactCredentials;
  return new S3Client({ ...CLIENT_CONFIG, credentials: { accessKeyId, secretAccessKey, sessionToken } });
}

export async function readArtifact(job: PipelineJob, name: string): Promise<Archive> {
  const place = job.data.inputArtifacts.find((artifact) => artifact.name === name)?.location.s3Location;
  if (!place) throw new UserError(`The action was not given the artifact ${name}; release the change again`);
  const { Body, ContentLength = 0 } = await artifactClient(job).send(
    new GetObjectCommand({ Bucket: place.bucketName, Key: place.objectKey }),
  );
  const body = Body as Readable;
  if (ContentLength > ARTIFACT_LIMITS.bytes) {
    body.destroy();
    throw new UserError(
      `The artifact ${name} is over ${sizeInWords(ARTIFACT_LIMITS.bytes)}; build one that holds just the files that the job needs`,
    );
  }
  return Archive.open(name, Buffer.concat(await body.toArray()));
}

export async function writeArtifact(job: PipelineJob, zip: () => Promise<Readable>): Promise<void> {
  const place = job.data.outputArtifacts[0]?.location.s3Location;
  if (!place) return;
  // As CodePipeline writes them: the policy of an artifact bucket often refuses anything else.
  const encryption = { ServerSideEncryption: 'aws:kms', SSEKMSKeyId: job.data.encryptionKey?.id } as const;
  const params = { Bucket: place.bucketName, Key: place.objectKey, Body: await zip(), ...encryption };
  await new Upload({ client: artifactClient(job), params }).done();
}
