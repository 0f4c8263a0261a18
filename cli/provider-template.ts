// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are CloudFormation's placeholders
import {
  DEFAULT_ENDPOINT,
  DEFAULT_EXPORT_NAME,
  PROVIDER_VARIABLES,
  type ProviderSpec,
} from '../core/contracts/provider';
import { slotMarker } from '../core/contracts/slots';
import type { JsonObject } from '../core/json';
import { BEDROCK_BASE_URL, OPENAI_BASE_URL } from '../core/providers/endpoints/endpoint';
import { STACKS_PREFIX } from '../core/storage/layout';

// `ChatCompletionProvider` with parameters in place of props. A test holds the two to the same resources.

export const DESCRIPTION = 'Serves Custom::ChatCompletion resources in other stacks (cdk-chat-completions)';

const ref = (name: string): JsonObject => ({ Ref: name });
const sub = (text: string): JsonObject => ({ 'Fn::Sub': text });
const arnOf = (resource: string): JsonObject => ({ 'Fn::GetAtt': [resource, 'Arn'] });
const equals = (left: unknown, right: string): JsonObject => ({ 'Fn::Equals': [left, right] });
const isGiven = (parameter: string): JsonObject => ({ 'Fn::Not': [equals(ref(parameter), '')] });
const when = (condition: string, then: unknown, otherwise: unknown = ref('AWS::NoValue')): JsonObject => ({
  'Fn::If': [condition, then, otherwise],
});
const allow = (Action: string | string[], Resource: unknown, Condition?: JsonObject): JsonObject => ({
  Effect: 'Allow',
  Action,
  Resource,
  Condition,
});
const text = (Description: string, Default = '', more: JsonObject = {}): JsonObject => ({
  Type: 'String',
  Default,
  Description,
  ...more,
});

const PARAMETERS = {
  BaseUrl: text("The endpoint: any server that speaks OpenAI's API. Bedrock needs none.", OPENAI_BASE_URL, {
    AllowedPattern: 'https?://.+',
  }),
  Api: text('chat or responses for those APIs of OpenAI, or converse for Amazon Bedrock.', 'chat', {
    AllowedValues: ['chat', 'responses', 'converse'],
  }),
  ApiKeySecret: text(
    'The name or full ARN of the secret in Secrets Manager that holds the key. Never the key itself.',
    '',
    {
      AllowedPattern: '[\\w/+=.@:-]*',
    },
  ),
  ApiKeyField: text('The field that holds the key, if the secret is a JSON object.'),
  SecretKmsKeyArn: text("The ARN of the secret's customer KMS key, if it has one."),
  Models: text('The models that resources may ask, with commas between them. Empty allows any.'),
  MaxTokens: text('The highest MaxTokens. A resource that sets none gets this. Empty is no limit.', '', {
    AllowedPattern: '([1-9][0-9]*)?',
  }),
  ExportName: text('What other stacks import as their ServiceToken.', DEFAULT_EXPORT_NAME),
};

/** The parameters that the function reads, in the order of their slots. */
const SLOTS = ['BaseUrl', 'Api', 'ApiKeySecret', 'ApiKeyField', 'Models', 'MaxTokens'] as const;
const slot = (name: (typeof SLOTS)[number]): string =>
  slotMarker(String(SLOTS.indexOf(name) + 1), name === 'MaxTokens');

function specWith(spec: JsonObject): string {
  const provider: Record<keyof ProviderSpec, unknown> = {
    endpoints: { [DEFAULT_ENDPOINT]: { spec: { protocol: slot('Api'), baseUrl: slot('BaseUrl'), ...spec } } },
    models: slot('Models'),
    maxTokens: slot('MaxTokens'),
  };
  return JSON.stringify(provider);
}

const ENVIRONMENT = {
  [PROVIDER_VARIABLES.bucket]: ref('Bucket'),
  [PROVIDER_VARIABLES.spec]: when(
    'IsBedrock',
    when('HasBaseUrl', specWith({ server: 'bedrock' }), specWith({ server: 'bedrock', baseUrl: BEDROCK_BASE_URL })),
    when('HasSecret', specWith({ apiKey: { id: slot('ApiKeySecret'), field: slot('ApiKeyField') } }), specWith({})),
  ),
  ...Object.fromEntries(SLOTS.map((name, index) => [`${PROVIDER_VARIABLES.slot}${index + 1}`, ref(name)])),
};

/** A name is padded so that its parts stand where an ARN has them, and so the parameter may be either. */
function secretArn(suffix: string): JsonObject {
  const padded = sub('${ApiKeySecret}:::${AWS::Region}:${AWS::AccountId}::${ApiKeySecret}');
  const [Region, Account, Name] = [3, 4, 6].map((index) => ({ 'Fn::Select': [index, { 'Fn::Split': [':', padded] }] }));
  const arn = 'arn:${AWS::Partition}:secretsmanager:${Region}:${Account}:secret:${Name}';
  return { 'Fn::Sub': [arn + suffix, { Region, Account, Name }] };
}

const STATEMENTS = [
  allow(['logs:CreateLogStream', 'logs:PutLogEvents'], arnOf('Logs')),
  allow('s3:ListBucket', arnOf('Bucket'), { StringLikeIfExists: { 's3:prefix': `${STACKS_PREFIX}*` } }),
  allow(['s3:GetObject', 's3:PutObject'], sub(`\${Bucket.Arn}/${STACKS_PREFIX}*`)),
  allow(
    'cloudformation:DescribeStacks',
    sub('arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*'),
  ),
  when('HasSecret', allow('secretsmanager:GetSecretValue', [secretArn(''), secretArn('-??????')])),
  when(
    'HasSecretKmsKey',
    allow('kms:Decrypt', ref('SecretKmsKeyArn'), {
      StringLike: { 'kms:ViaService': 'secretsmanager.*.amazonaws.com' },
    }),
  ),
  when(
    'IsBedrock',
    allow('bedrock:InvokeModel', [
      sub('arn:${AWS::Partition}:bedrock:*::foundation-model/*'),
      sub('arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:*'),
    ]),
  ),
];

/** `code` is the folder of the function's code, relative to the template. */
export function providerTemplate(code: string): JsonObject {
  return {
    AWSTemplateFormatVersion: '2010-09-09',
    Description: DESCRIPTION,
    Parameters: PARAMETERS,
    Conditions: {
      IsBedrock: equals(ref('Api'), 'converse'),
      HasBaseUrl: { 'Fn::Not': [equals(ref('BaseUrl'), OPENAI_BASE_URL)] },
      HasSecret: isGiven('ApiKeySecret'),
      HasSecretKmsKey: isGiven('SecretKmsKeyArn'),
    },
    Resources: {
      Logs: { Type: 'AWS::Logs::LogGroup', Properties: { RetentionInDays: 30 } },
      Bucket: {
        Type: 'AWS::S3::Bucket',
        DeletionPolicy: 'Retain',
        UpdateReplacePolicy: 'Retain',
        Properties: {
          BucketEncryption: {
            ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: 'AES256' } }],
          },
          PublicAccessBlockConfiguration: {
            BlockPublicAcls: true,
            BlockPublicPolicy: true,
            IgnorePublicAcls: true,
            RestrictPublicBuckets: true,
          },
        },
      },
      BucketPolicy: {
        Type: 'AWS::S3::BucketPolicy',
        Properties: {
          Bucket: ref('Bucket'),
          PolicyDocument: policy([
            {
              Effect: 'Deny',
              Principal: { AWS: '*' },
              Action: 's3:*',
              Resource: [arnOf('Bucket'), sub('${Bucket.Arn}/*')],
              Condition: { Bool: { 'aws:SecureTransport': 'false' } },
            },
          ]),
        },
      },
      Role: {
        Type: 'AWS::IAM::Role',
        Properties: {
          AssumeRolePolicyDocument: policy([
            { Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' },
          ]),
          Policies: [{ PolicyName: 'Provider', PolicyDocument: policy(STATEMENTS) }],
        },
      },
      Function: {
        Type: 'AWS::Lambda::Function',
        Properties: {
          Description: 'Answers the ChatCompletion resources of other stacks',
          Code: code,
          Handler: 'index.handler',
          Runtime: 'nodejs24.x',
          Architectures: ['arm64'],
          MemorySize: 512,
          Timeout: 900,
          Role: arnOf('Role'),
          LoggingConfig: { LogGroup: ref('Logs') },
          Environment: { Variables: ENVIRONMENT },
        },
      },
    },
    Outputs: {
      ServiceToken: { Value: arnOf('Function'), Export: { Name: ref('ExportName') } },
      BucketName: { Description: "Where every stack's answers are stored", Value: ref('Bucket') },
    },
  };
}

function policy(Statement: unknown[]): JsonObject {
  return { Version: '2012-10-17', Statement };
}
