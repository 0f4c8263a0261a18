import { randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Token } from 'aws-cdk-lib';
import { serve } from '../http';
import { arn, FakeAws, HOME } from './fake-aws';
import { FakeCodePipeline } from './fake-codepipeline';
import { FakeLambda } from './fake-lambda';
import { FakeMessaging } from './fake-messaging';
import { FakeServices } from './fake-services';
import { FakeStates } from './fake-states';
import { record } from './recording';
import { evaluate, inDependencyOrder } from './template';

const MAX_REPLY_BYTES = 4096;
const MAX_OUTPUTS = 200;
const assetBucket = ({ account, region }) => `cdk-hnb659fds-assets-${account}-${region}`;
const envOf = ({ account, region }) => ({
  account: Token.isUnresolved(account) ? HOME.account : account,
  region: Token.isUnresolved(region) ? HOME.region : region,
});

/** How each type of resource is named: `[Ref, Arn]`. */
const NAMES = {
  'AWS::S3::Bucket': (name) => [name.toLowerCase(), `arn:aws:s3:::${name.toLowerCase()}`],
  'AWS::Lambda::Function': (name, env) => [name, arn('lambda', `function:${name}`, env)],
  'AWS::IAM::Role': (name, env) => [name, `arn:aws:iam::${env.account}:role/${name}`],
  'AWS::KMS::Key': (name, env) => [name, arn('kms', `key/${name}`, env)],
  'AWS::SecretsManager::Secret': (name, env) => [arn('secretsmanager', `secret:${name}-AbCdEf`, env)],
  'AWS::StepFunctions::StateMachine': (name, env) => [arn('states', `stateMachine:${name}`, env)],
  'AWS::SNS::Topic': (name, env) => [arn('sns', name, env)],
  'AWS::SQS::Queue': (name, env, url) => [`${url}/${env.account}/${name}`, arn('sqs', name, env)],
  'AWS::Logs::LogGroup': (name, env) => [name, arn('logs', `log-group:${name}:*`, env)],
};

/**
 * Our own CloudFormation. It deploys a synthesized stack, runs the bundled handlers under their roles'
 * policies, holds replies to the documented limits, and rolls back as the real one does.
 */
export class Cloud {
  readonly replies: any[] = [];
  readonly events: any[] = [];
  /** How many times each event is delivered, at once. */
  deliveries = 1;
  /** Statuses that the reply bucket gives before it takes a reply. */
  replyFaults: number[] = [];
  /** By stack name, then by logical id: `{ type, ref, arn, properties, data }`. */
  readonly stacks = new Map<string, Map<string, any>>();
  /** By stack name: `{ status, outputs }`. */
  readonly descriptions = new Map<string, any>();
  readonly lambda: FakeLambda;
  readonly states: FakeStates;
  readonly messaging: FakeMessaging;
  readonly services: FakeServices;
  readonly codePipeline: FakeCodePipeline;
  /** By stack name: `{ account, region }`. */
  private readonly envs = new Map<string, any>();
  private readonly assets = new Map<string, string>();
  private readonly generations = new Map<string, number>();
  private inbox: any;

  constructor(readonly aws: FakeAws) {
    this.lambda = new FakeLambda(aws.url);
    this.states = new FakeStates(this);
    this.messaging = new FakeMessaging(this);
    this.services = new FakeServices(this);
    this.codePipeline = new FakeCodePipeline(this);
    aws.policyOf = (resource) => this.policyOf(resource);
  }

  static async start() {
    const cloud = new Cloud(await FakeAws.start());
    cloud.inbox = await serve(({ method, headers }, body, response) => {
      // The URL is signed for an empty content type.
      const signed = method === 'PUT' && !headers['content-type'] && Number(headers['content-length']) === body.length;
      const status = cloud.replyFaults.shift() ?? (signed ? 200 : 403);
      if (status === 200) cloud.replies.push({ ...JSON.parse(body.toString()), bytes: body.length });
      response.writeHead(status).end();
    });
    return cloud;
  }

  close() {
    this.states.close();
    this.lambda.close();
    this.aws.close();
    this.inbox.close();
  }

  /** `failAt` names a logical id, by its start, that fails as any resource might. */
  async deploy(stack, options: any = {}) {
    const name = stack.stackName;
    this.envs.set(name, envOf(stack));
    const earlier = this.descriptions.get(name);
    this.descriptions.set(name, {
      ...earlier,
      status: this.stacks.has(name) ? 'UPDATE_IN_PROGRESS' : 'CREATE_IN_PROGRESS',
    });
    const result: any = await this.change(stack, options);
    this.descriptions.set(name, { ...earlier, ...result });
    return result;
  }

  stackId(name) {
    return arn(
      'cloudformation',
      `stack/${name}/${this.generations.get(name)}0000000-0000-4000-8000-000000000000`,
      this.envs.get(name),
    );
  }

  private async change(stack, { parameters = {}, failAt }: any) {
    const { template } = this.publish(stack);
    const name = stack.stackName;
    const before = this.stacks.get(name);
    if (!before) this.generations.set(name, (this.generations.get(name) ?? 0) + 1);
    const resources = new Map(before);
    this.stacks.set(name, resources);
    const scope = this.scopeOf(name, template, parameters);
    const touched: string[] = [];
    try {
      if (Object.keys(template.Outputs ?? {}).length > MAX_OUTPUTS) throw new Error('Too many outputs');
      for (const id of inDependencyOrder(template.Resources)) {
        const { Type: type, Properties = {} } = template.Resources[id];
        const properties = evaluate(Properties, scope);
        if (failAt && id.startsWith(failAt)) throw new Error(`${id} failed`);
        if (isDeepStrictEqual(properties, resources.get(id)?.properties)) continue;
        touched.push(id);
        await this.apply(name, id, type, properties);
      }
      // DescribeStacks reads back non-ASCII as `?`.
      const outputs = Object.entries<any>(template.Outputs ?? {}).map(([key, { Value }]) => [
        key,
        evaluate(Value, scope).replace(/[^\0-\x7f]/gu, '?'),
      ]);
      for (const id of [...resources.keys()].reverse()) if (!template.Resources[id]) await this.remove(name, id);
      return {
        status: before ? 'UPDATE_COMPLETE' : 'CREATE_COMPLETE',
        outputs: Object.fromEntries(outputs),
      };
    } catch (error) {
      if (before) this.descriptions.get(name).status = 'UPDATE_ROLLBACK_IN_PROGRESS';
      for (const id of touched) {
        const old = before?.get(id);
        if (old) await this.apply(name, id, old.type, old.properties);
      }
      for (const id of touched.reverse()) if (!before?.has(id)) await this.remove(name, id);
      if (!before) this.stacks.delete(name);
      return { status: before ? 'UPDATE_ROLLBACK_COMPLETE' : 'ROLLBACK_COMPLETE', reason: (error as Error).message };
    }
  }

  async destroy(name) {
    for (const id of [...(this.stacks.get(name)?.keys() ?? [])].reverse()) await this.remove(name, id);
    this.stacks.delete(name);
    this.descriptions.delete(name);
  }

  /** The deployed resources of a type, or of all types, in every stack. */
  resources(type?) {
    return [...this.stacks.values()]
      .flatMap((resources) => [...resources.values()])
      .filter((each) => !type || each.type === type);
  }

  invoke(functionArn, event) {
    const { ref, properties, env } = this.resources('AWS::Lambda::Function').find((each) =>
      functionArn.startsWith(each.arn),
    );
    const { Code, Handler: handler, Role, Environment, Timeout, MemorySize = '128' } = properties;
    const code = this.assets.get(Code.S3Key);
    const role = Role.split('/').at(-1);
    this.noteLogging(role, properties.LoggingConfig?.LogGroup);
    return this.lambda.invoke(
      {
        name: ref,
        code,
        handler,
        role,
        environment: { ...Environment?.Variables, AWS_REGION: env.region, AWS_LAMBDA_FUNCTION_MEMORY_SIZE: MemorySize },
        timeoutSeconds: Timeout,
      },
      event,
    );
  }

  /** Delivers one event, and returns the first reply to it. Throws as CloudFormation would fail the resource. */
  async send(fields) {
    const RequestId = fields.RequestId ?? randomUUID();
    const event = { ...fields, RequestId, ResponseURL: `${this.inbox.url}/reply?X-Amz-Signature=forgeable` };
    this.events.push(event);
    const earlier = this.replies.length;
    await Promise.allSettled(Array.from({ length: this.deliveries }, () => this.invoke(event.ServiceToken, event)));
    const reply = this.replies.slice(earlier).find((each) => each.RequestId === RequestId);
    if (!reply) throw new Error('CloudFormation did not receive a response from your Custom Resource');
    if (reply.bytes > MAX_REPLY_BYTES) throw new Error('Response object is too long');
    if (
      !reply.PhysicalResourceId ||
      reply.StackId !== event.StackId ||
      reply.LogicalResourceId !== event.LogicalResourceId
    ) {
      throw new Error('Invalid response object');
    }
    return reply;
  }

  /** Lambda writes a function's logs under its role, and drops them silently where that may not. */
  private noteLogging(role, logGroup) {
    const group = this.resources('AWS::Logs::LogGroup').find(({ ref }) => ref === logGroup);
    if (!group) return;
    const { note } = this.aws.caller(role);
    for (const action of ['logs:CreateLogStream', 'logs:PutLogEvents'])
      note(action, group.arn.replace(/\*$/, 'log-stream:sandbox'), {}, true);
    const context = { 'kms:ViaService': `logs.${group.env.region}.amazonaws.com` };
    if (group.properties.KmsKeyId) note('kms:GenerateDataKey', group.properties.KmsKeyId, context, true);
  }

  private policyOf(resource) {
    const all = this.resources();
    const target = all.find((each) => each.arn === resource.replace(/^(arn:aws:s3:::[^/]+).*/, '$1'));
    if (!target) return undefined;
    const attached = all.find(
      ({ type, properties: { Bucket, Topics, Queues } }) =>
        type.endsWith('Policy') && [Bucket, Topics, Queues].flat().includes(target.ref),
    );
    const { KeyPolicy, AssumeRolePolicyDocument } = target.properties;
    return KeyPolicy ?? AssumeRolePolicyDocument ?? attached?.properties.PolicyDocument;
  }

  private publish(stack) {
    const assembly = stack.node.root.synth();
    const artifact = assembly.stacksRecursively.find((each) => each.hierarchicalId === stack.node.path);
    const { directory } = artifact.assembly;
    const { files } = JSON.parse(readFileSync(join(directory, `${artifact.id}.assets.json`), 'utf8'));
    for (const { source, destinations } of Object.values<any>(files)) {
      const [{ objectKey }] = Object.values<any>(destinations);
      const path = join(directory, source.path);
      if (!this.assets.has(objectKey)) this.assets.set(objectKey, path);
      if (statSync(path).isFile()) this.aws.s3.put(`${assetBucket(envOf(stack))}/${objectKey}`, readFileSync(path));
    }
    return { template: artifact.template };
  }

  private scopeOf(stackName, template, parameters) {
    const { account, region } = this.envs.get(stackName);
    const pseudo = {
      'AWS::AccountId': account,
      'AWS::Region': region,
      'AWS::StackName': stackName,
      'AWS::StackId': this.stackId(stackName),
    };
    const resource = (id) => this.stacks.get(stackName)?.get(id);
    return {
      conditions: template.Conditions,
      ref(id) {
        const parameter = template.Parameters?.[id];
        if (!parameter) return pseudo[id] ?? resource(id).ref;
        const value = String(parameters[id] ?? parameter.Default);
        return parameter.Type.includes('List') ? value.split(',') : value;
      },
      attribute(id, attribute) {
        const { data, arn: ownArn, name } = resource(id);
        if (!data)
          return attribute.endsWith('Arn') ? ownArn : attribute.endsWith('Name') ? name : `${name}.${attribute}`;
        if (!(attribute in data)) throw new Error(`Vendor response doesn't contain ${attribute} attribute`);
        return data[attribute];
      },
    };
  }

  private async apply(stackName, id, type, properties) {
    const resources = this.stacks.get(stackName) as Map<string, any>;
    const old = resources.get(id);
    const stated =
      properties.BucketName ??
      properties.Name ??
      properties.StateMachineName ??
      properties.FunctionName ??
      properties.TopicName ??
      properties.QueueName ??
      properties.RoleName;
    const env = this.envs.get(stackName);
    const suffix = (properties.FifoQueue ?? properties.FifoTopic) === 'true' ? '.fifo' : '';
    const name = stated ?? `${stackName}-${id.slice(-40)}-${this.generations.get(stackName)}${suffix}`;
    const [ref, ownArn = ref] = NAMES[type]?.(name, env, this.aws.url) ?? [
      name,
      arn(type.split('::')[1].toLowerCase(), name, env),
    ];
    const resource = { id, type, name, env, ref: old?.ref ?? ref, arn: ownArn, properties, data: undefined };
    resources.set(id, resource);
    this.aws.owners.set(ref, env.account);
    this.attachPolicies();
    if (properties.DefinitionString) record('machine', { definition: JSON.parse(properties.DefinitionString) });
    const [encryption] = properties.BucketEncryption?.ServerSideEncryptionConfiguration ?? [];
    if (encryption) this.aws.s3.keys.set(ref, encryption.ServerSideEncryptionByDefault.KMSMasterKeyID);
    this.resolveAliases();
    if (!type.startsWith('Custom::Chat') && !type.startsWith('Custom::Completion')) return;

    if (old && old.properties.ServiceToken !== properties.ServiceToken)
      throw new Error('Modifying service token is not allowed');
    const update = { RequestType: 'Update', PhysicalResourceId: old?.ref, OldResourceProperties: old?.properties };
    const reply = await this.send({
      ...this.eventFor(stackName, resource),
      ...(old ? update : { RequestType: 'Create' }),
    });
    Object.assign(resource, { ref: reply.PhysicalResourceId, data: reply.Data ?? {} });
    if (reply.Status !== 'SUCCESS') throw new Error(reply.Reason);
  }

  private async remove(stackName, id) {
    const resources = this.stacks.get(stackName) as Map<string, any>;
    const resource = resources.get(id);
    if (resource.data) {
      const reply = await this.send({
        ...this.eventFor(stackName, resource),
        RequestType: 'Delete',
        PhysicalResourceId: resource.ref,
      });
      if (reply.Status !== 'SUCCESS') throw new Error(`DELETE_FAILED: ${reply.Reason}`);
    }
    resources.delete(id);
    this.attachPolicies();
  }

  private eventFor(stackName, { id, type, properties }) {
    return {
      StackId: this.stackId(stackName),
      LogicalResourceId: id,
      ResourceType: type,
      ServiceToken: properties.ServiceToken,
      ResourceProperties: properties,
    };
  }

  /** IAM is asked about the key behind a bucket's alias. */
  private resolveAliases() {
    for (const { properties } of this.resources('AWS::KMS::Alias')) {
      for (const [bucket, key] of this.aws.s3.keys)
        if (key?.endsWith(`:${properties.AliasName}`)) this.aws.s3.keys.set(bucket, properties.TargetKeyId);
    }
  }

  private attachPolicies() {
    const policies = [...this.resources('AWS::IAM::Policy'), ...this.resources('AWS::IAM::ManagedPolicy')];
    for (const { ref, properties } of this.resources('AWS::IAM::Role')) {
      const attached = policies.map((policy) => policy.properties).filter(({ Roles }) => Roles?.includes(ref));
      this.aws.roles.set(
        ref,
        [...attached, ...(properties.Policies ?? [])].flatMap((policy) => policy.PolicyDocument.Statement),
      );
    }
  }
}
