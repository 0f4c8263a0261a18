import { splitAddress } from '../../core/aws/s3-dataset';
import { S3Store, s3Client } from '../../core/aws/s3-store';
import type { CompletionEntry, Entry, JobEntry } from '../../core/contracts/assembly';
import { OUTPUT_ATTRIBUTES } from '../../core/contracts/completion';
import { messageOf, UserError } from '../../core/errors';
import { isObject, parseJson } from '../../core/json';
import { Account } from '../../core/storage/account';
import { COMPLETIONS_PREFIX, jobRoot } from '../../core/storage/layout';
import { type AwsFlags, jobsIn, outputsOf } from '../deployed/find';
import type { Gaps } from './gaps';
import type { ConstructLedger, JobLedger, Ledgers } from './ledgers';

export interface DeployedFlags extends AwsFlags {
  readonly stack?: string;
  readonly bucket?: string;
}

interface DeployedStack {
  readonly name: string;
  readonly region?: string;
  /** Undefined where there is no such stack yet. */
  readonly outputs?: Map<string, string>;
}

/** The ledgers of the app's deployed stacks, found by their outputs. */
export class DeployedLedgers implements Ledgers {
  private readonly stacks = new Map<string, DeployedStack>();

  public constructor(private readonly flags: DeployedFlags) {
    if (flags.profile) process.env.AWS_PROFILE = flags.profile;
  }

  public async ofCompletion(entry: CompletionEntry, gaps: Gaps): Promise<ConstructLedger> {
    const { name, region, outputs } = await this.stackOf(entry);
    const bucket = this.flags.bucket ?? (outputs && answersBucketIn(outputs));
    if (!bucket) {
      const why = outputs ? `no output of ${name} names its bucket (pass --bucket)` : `${name} is not deployed`;
      gaps.assume(`No answer is held, as ${why}`);
      return { region };
    }
    const s3 = s3Client(region);
    return { store: new S3Store(s3, bucket), region: await s3.config.region() };
  }

  public async ofJob(entry: JobEntry, gaps: Gaps): Promise<JobLedger> {
    const { spec } = entry;
    const { name, region, outputs = new Map() } = await this.stackOf(entry);
    const { jobs, errors } = await jobsIn(name, outputs);
    const job = jobs.find(({ root }) => root === jobRoot(spec.name));
    if (!job) {
      if (errors[0]) throw errors[0];
      gaps.assume(`No answer is held, as the job is not deployed in ${name}`);
      return { region };
    }
    const { files, s3 } = job;
    return {
      store: files.store,
      region: await s3.config.region(),
      deployed: (await files.findDeployed())?.spec,
      spentThisMonth: await Account.ofMonth(files.store).spent(),
    };
  }

  private async stackOf({ path, stack }: Entry): Promise<DeployedStack> {
    const name = this.flags.stack ?? stack?.name;
    const region = this.flags.region ?? stack?.region;
    if (!name) throw new UserError(`Only a deployment knows the name of the stack that holds ${path}; pass --stack`);
    const key = `${region}/${name}`;
    const found = this.stacks.get(key) ?? { name, region, outputs: await outputsOf(name, region).catch(unlessAbsent) };
    this.stacks.set(key, found);
    return found;
  }
}

function unlessAbsent(error: Error): undefined {
  // CloudFormation has no code of its own for a missing stack.
  if (!/^Stack .* does not exist/.test(messageOf(error.cause))) throw error;
}

/** A stack's completions share a bucket, and each one's JSON output has the address of its answer. */
function answersBucketIn(outputs: Map<string, string>): string | undefined {
  for (const [name, text] of outputs) {
    const output = name.includes(OUTPUT_ATTRIBUTES.json) && parseJson(text);
    if (!isObject(output) || typeof output.address !== 'string') continue;
    const { bucket, key } = splitAddress(output.address);
    if (key.startsWith(COMPLETIONS_PREFIX)) return bucket;
  }
  return undefined;
}
