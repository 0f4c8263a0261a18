// Deploys a small stack to the caller's own account, tries each construct on it, and removes it.
import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline/promises';
import { STS } from '@aws-sdk/client-sts';
import { Command, Option } from 'commander';
import { CLIENT_CONFIG } from '../../core/aws/client-config';
import { messageOf } from '../../core/errors';
import { CHECKS } from './checks';
import { deploy, remove } from './deployment';
import { OPTIONAL_PARTS, type Settings } from './stack';

/** Nova Micro is Bedrock's cheapest model. Most Regions serve it only through their area's profile. */
const AREAS: Readonly<Record<string, string>> = { us: 'us', eu: 'eu', ap: 'apac' };

const command = new Command('npm run test:aws --')
  .option('--model <id>', 'a Bedrock model or profile (default: Nova Micro)')
  .addOption(new Option('--skip <parts...>', 'leave these out').choices(OPTIONAL_PARTS).default([]));

async function settingsOf({ model, skip }: { model?: string; skip: Settings['skip'] }): Promise<Settings> {
  const sts = new STS(CLIENT_CONFIG);
  const [region, { Account: account = '' }] = await Promise.all([sts.config.region(), sts.getCallerIdentity()]).catch(
    (error) => command.error(`No AWS account was found (${messageOf(error)}); set AWS_PROFILE and AWS_REGION`),
  );
  const area = AREAS[region.slice(0, 2)];
  if (!model && !area) command.error(`No model is known for ${region}; name one of Bedrock's with --model`);
  // CloudFormation would cut a longer name short in those that it makes from it.
  const name = `chat-test-${randomBytes(4).toString('hex')}`;
  return { name, account, region, model: model ?? `${area}.amazon.nova-micro-v1:0`, skip };
}

async function isConfirmed({ name, account, region, model }: Settings): Promise<boolean> {
  console.log(`This creates the stack ${name} and a bucket for its code, in account ${account}, Region ${region}.`);
  console.log(`It asks ${model} about a dozen short questions, and then removes all that it created.`);
  process.stdout.write('The stack has IAM roles, and the whole test should cost a few cents. Type yes to start: ');
  const lines = createInterface({ input: process.stdin });
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return value.trim() === 'yes';
}

async function main(): Promise<boolean> {
  const settings = await settingsOf(command.parse().opts());
  if (!(await isConfirmed(settings))) command.error('Nothing was created.');

  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupt.abort(new Error('Interrupted')));
  const report: string[] = [];
  const attempt = async <Result>(title: string, action: () => Promise<Result>): Promise<Result | undefined> => {
    console.log(`\n${title} ...`);
    try {
      const result = await action();
      report.push(`passed   ${title}`);
      return result;
    } catch (error) {
      report.push(`FAILED   ${title}: ${messageOf(error)}`);
      return undefined;
    }
  };

  const { signal } = interrupt;
  const outputs = await attempt('The stack deploys', () => deploy(settings, signal));
  for (const { title, part, run } of CHECKS) {
    if (!outputs || (part && settings.skip.includes(part))) report.push(`skipped  ${title}`);
    else if (signal.aborted) report.push(`FAILED   ${title}: Interrupted`);
    else await attempt(title, () => run({ settings, outputs, signal }));
  }
  await attempt('Everything is removed', () => remove(settings));
  console.log(`\n${report.join('\n')}`);
  return !report.some((line) => line.startsWith('FAILED'));
}

main().then((hasPassed) => {
  process.exitCode = hasPassed ? 0 : 1;
});
