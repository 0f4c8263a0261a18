import { serve } from '../http';
import { AwsError } from './aws-error';
import { FakeS3 } from './fake-s3';
import { allows, trusts } from './iam';
import { isRecording, record } from './recording';

const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';
export const HOME = { account: ACCOUNT, region: REGION };
export const arn = (service, resource, { account, region } = HOME) =>
  `arn:aws:${service}:${region}:${account}:${resource}`;

/**
 * Our own stand-in for AWS's APIs on one loopback port. A caller's access key id names its role, and each
 * call is checked against that role's statements, and reaches only its own account and the Region that it was sent to.
 * The key id `test` may do anything.
 */
export class FakeAws {
  readonly s3 = new FakeS3();
  /** By name: `{ value, key?, aliases? }`, where `key` is a customer key's ARN, which has those aliases. */
  readonly secrets = new Map<string, { value: string; key?: string; aliases?: string[] }>();
  /** Statements by role. */
  readonly roles = new Map<string, any[]>();
  /** The account of each deployed role and bucket, by name. */
  readonly owners = new Map<string, string>();
  readonly calls: { role: string; action: string; resource: string; allowed: boolean }[] = [];
  /** Operations of the JSON and query protocols by name, each `(input, caller) => output`. */
  readonly operations: Record<string, any> = { GetSecretValue: (input, caller) => this.getSecret(input, caller) };
  /** REST services by signing name, each `(request, body, caller) => { status, headers, body }`. */
  readonly restServices: Record<string, any> = {};
  /** Runs before each request; it may throw an AwsError or never return. */
  intercept: any;
  /** The policy of a deployed bucket, key, topic or queue, or a role's trust policy, by an ARN. */
  policyOf = (_resource): any => undefined;
  url = '';
  close = () => {};

  static async start() {
    const aws = new FakeAws();
    return Object.assign(aws, await serve((request, body, response) => aws.handle(request, body, response)));
  }

  caller(role, region?) {
    const account = this.owners.get(role) ?? ACCOUNT;
    const ownerOf = (resource) => {
      const [, , , , itsAccount, name = ''] = resource.split(':');
      return itsAccount || this.owners.get(name.split('/')[0]) || account;
    };
    const reaches = (resource) => {
      const [, , service, itsRegion] = resource.split(':');
      return service === 'iam' || (ownerOf(resource) === account && (!region || !itsRegion || itsRegion === region));
    };
    /** Notes a call for the independent simulator, which must agree on whether it is allowed. */
    const note = (action, resource, context, isAllowed) => {
      const statements = this.roles.get(role);
      if (!isRecording || !statements) return;
      const policy = this.policyOf(resource);
      const allowed = isAllowed && (action !== 'sts:AssumeRole' || !policy || trusts(policy, { account, role }));
      const call = { role, account, action, resource, owner: ownerOf(resource), context };
      record('call', { ...call, allowed, statements, policy });
    };
    return {
      note,
      role,
      account,
      region: region ?? REGION,
      demand: (action, resource, context?) => {
        const allowed =
          role === 'test' || (reaches(resource) && allows(this.roles.get(role) ?? [], action, resource, context));
        this.calls.push({ role, action, resource, allowed });
        if (reaches(resource)) note(action, resource, context, allowed);
        if (!allowed) throw new AwsError(403, 'AccessDenied', `${role} may not ${action} on ${resource}`);
      },
    };
  }

  private async handle(request, body, response) {
    const [, role, region, service] =
      /Credential=([^/]+)\/[^/]+\/([^/]+)\/([^/]+)\//.exec(request.headers.authorization) ?? [];
    const target = request.headers['x-amz-target']?.split('.').at(-1);
    try {
      await this.intercept?.({ service, method: request.method, url: request.url, target, role });
      const reply = await this.route(service, target, request, body, this.caller(role, region));
      response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      const { status, code, message } = error;
      const xml = `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
      const json = JSON.stringify({ __type: code === 'AccessDenied' ? 'AccessDeniedException' : code, message });
      response.writeHead(status).end(target ? json : service === 's3' ? xml : `<ErrorResponse>${xml}</ErrorResponse>`);
    }
  }

  private async route(service, target, request, body, caller) {
    if (service === 's3') return this.s3.handle(request, body, caller);
    if (this.restServices[service]) return this.restServices[service](request, body, caller);
    if (target) return { body: JSON.stringify((await this.operations[target](JSON.parse(body), caller)) ?? {}) };
    const { Action, ...input } = Object.fromEntries(new URLSearchParams(body.toString()));
    const result = (await this.operations[Action](input, caller)) ?? '';
    return { body: `<${Action}Response><${Action}Result>${result}</${Action}Result></${Action}Response>` };
  }

  private getSecret({ SecretId }, caller) {
    // Secrets Manager takes the last seven characters of an ARN such as `…:openai-apikey` for its random suffix.
    const name = SecretId.startsWith('arn:') ? SecretId.split(':secret:')[1].replace(/-\w{6}$/, '') : SecretId;
    caller.demand('secretsmanager:GetSecretValue', arn('secretsmanager', `secret:${name}-AbCdEf`, caller));
    const secret = this.secrets.get(name);
    if (!secret)
      throw new AwsError(400, 'ResourceNotFoundException', "Secrets Manager can't find the specified secret.");
    if (secret.key)
      caller.demand('kms:Decrypt', secret.key, {
        'kms:ViaService': `secretsmanager.${caller.region}.amazonaws.com`,
        'kms:ResourceAliases': secret.aliases,
      });
    return { Name: name, SecretString: secret.value };
  }
}
