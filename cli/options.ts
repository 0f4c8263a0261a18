import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_STATE } from '../core/contracts/run';
import { SERVERS } from '../core/providers/endpoints/servers';
import type { ServerName } from '../core/providers/endpoints/spec';

export interface AppFlags {
  readonly app?: string;
  readonly context?: Record<string, string>;
  readonly set?: Record<string, string>;
}

export interface EndpointFlags {
  readonly openai?: boolean;
  readonly baseUrl?: string;
  readonly apiKeyEnv?: string;
  readonly allowInsecureHttp?: boolean;
  readonly model?: string;
  readonly server?: ServerName;
  readonly responses?: boolean;
  readonly deployment?: string;
  readonly apiVersion?: string;
  readonly resourceGroup?: string;
  readonly region?: string;
  readonly roleArn?: string;
  readonly guardrail?: string;
  readonly header?: Record<string, string>;
  readonly headerEnv?: Record<string, string>;
  readonly proxy?: string;
  readonly proxyAuthEnv?: string;
  readonly caBundle?: string;
}

export function appOptions(): Option[] {
  return [
    new Option('--app <command>', "the command that runs the app, or its cdk.out folder (default: cdk.json's)"),
    new Option('-c, --context <name=value>', 'a context value for the app; repeatable').argParser(pairs),
    new Option('--set <name=value>', 'a value that only a deployment would know; repeatable').argParser(pairs),
  ];
}

export function endpointOptions(): Option[] {
  return [
    new Option('--openai', 'call OpenAI with OPENAI_API_KEY instead').conflicts(['baseUrl', 'server']),
    new Option('--server <name>', 'call this service instead, or say what is at the base URL').choices(
      Object.keys(SERVERS),
    ),
    new Option('--base-url <url>', 'call this OpenAI-compatible server instead'),
    new Option('--api-key-env <variable>', 'take the key from this environment variable'),
    new Option('--allow-insecure-http', 'let the key travel over plain HTTP beyond this machine'),
    new Option('--model <name>', 'ask this model instead').argParser(onlyModel),
    new Option('--responses', 'use the Responses API'),
    new Option('--deployment <name>', 'Azure, SAP: the deployment'),
    new Option('--api-version <version>', 'Azure, SAP: the api-version'),
    new Option('--resource-group <name>', 'SAP: the resource group'),
    new Option('--region <name>', 'Bedrock: the Region'),
    new Option('--role-arn <arn>', 'Bedrock: a role to assume'),
    new Option('--guardrail <id:version>', 'Bedrock: a guardrail to apply'),
    new Option('--header <name=value>', 'send this header too; repeatable').argParser(pairs),
    new Option('--header-env <name=variable>', 'send a secret header from a variable; repeatable').argParser(pairs),
    new Option('--proxy <url>', 'connect through this HTTP proxy'),
    new Option('--proxy-auth-env <variable>', "take the proxy's user:password from this variable"),
    new Option('--ca-bundle <file>', 'also trust the certificates in this PEM file'),
  ].map((option) => option.helpGroup('Endpoint options:'));
}

export function stateOption(): Option {
  return new Option('--state <folder>', 'where answers are kept, so that none is paid for twice').default(
    DEFAULT_STATE,
  );
}

function onlyModel(name: string, earlier: string | undefined): string {
  if (earlier === undefined) return name;
  throw new InvalidArgumentError('Give --model once. For a model to fall back on, use --fallback-model.');
}

export function pairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const split = text.indexOf('=');
  if (split < 1) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  return { ...earlier, [text.slice(0, split)]: text.slice(split + 1) };
}
