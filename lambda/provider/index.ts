import type { CloudFormationCustomResourceEvent, Context } from 'aws-lambda';
import { s3ClientWithIamRetry } from '../../core/aws/iam-retry';
import { S3Store } from '../../core/aws/s3-store';
import { fillProviderSlots, PROVIDER_VARIABLES, type ProviderSpec } from '../../core/contracts/provider';
import { UserError } from '../../core/errors';
import { isObject, type JsonObject } from '../../core/json';
import { stackRoot } from '../../core/storage/layout';
import { answerInTime } from '../cloudformation/resource';
import { type Resource, respond } from '../completion/respond';
import { everyAttribute } from './attribute-names';
import { withinLimits } from './limits';
import { splitProperties } from './settings';
import { specOf } from './spec';

type Event = CloudFormationCustomResourceEvent<JsonObject & { ServiceTimeout?: string }>;

const STACK_ID = /^arn:[\w-]+:cloudformation:([\w-]+):(\d+):stack\/([\w-]+)\//;

const s3 = s3ClientWithIamRetry();

export function handler(event: Event, context: Context): Promise<void> {
  return answerInTime(event, context, (reply, deadline) => respond(event, reply, deadline, () => load(event)));
}

function load({ StackId, LogicalResourceId, ResourceProperties }: Event): Resource {
  const [, region, account, stackName] = STACK_ID.exec(StackId) ?? [];
  if (!region || !account || !stackName) throw new UserError(`${StackId} is not the id of a stack`);
  const { settings, properties } = splitProperties(ResourceProperties);
  const { name = LogicalResourceId, sensitive } = settings;
  return {
    store: new S3Store(s3, process.env[PROVIDER_VARIABLES.bucket] as string, stackRoot(account, region, stackName)),
    name,
    sensitive,
    identity: [inKeyOrder(ResourceProperties)],
    async prepare() {
      const provider = await loadProvider();
      const spec = specOf(provider, name, settings, properties);
      return {
        spec,
        beforeBuying: (request) => withinLimits(provider, spec, request, properties),
        offer: settings.attributes ? undefined : everyAttribute,
      };
    },
  };
}

/** CloudFormation does not keep the order of a map's keys. */
function inKeyOrder(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inKeyOrder);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, inKeyOrder(value[key])]));
}

async function loadProvider(): Promise<ProviderSpec> {
  const json = process.env[PROVIDER_VARIABLES.spec] ?? (await readSpecFile());
  return fillProviderSlots(JSON.parse(json), process.env);
}

async function readSpecFile(): Promise<string> {
  const { host, pathname, href } = new URL(process.env[PROVIDER_VARIABLES.specAddress] as string);
  const body = await new S3Store(s3, host).read(pathname.slice(1));
  if (!body) throw new UserError(`${href} is gone; the provider's owner must deploy it again`);
  return body.toString();
}
