import { Aws, Stack, Token } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import type { IConstruct } from 'constructs';
import { UserError } from '../core/errors';
import { type JsonObject, mapValues } from '../core/json';
import { BEDROCK_BASE_URL, OPENAI_BASE_URL } from '../core/providers/endpoints/endpoint';
import { sapEndpoint } from '../core/providers/endpoints/sap';
import type { EndpointSpec, SecretReference } from '../core/providers/endpoints/spec';
import {
  type AzureOpenAiProps,
  type BedrockProps,
  type EndpointOptions,
  OpenAiApi,
  type OpenAiCompatibleProps,
  type OpenAiProps,
  type SapAiCoreProps,
  SapModelFamily,
} from './endpoint-options';
import { grantBedrock } from './private/bedrock-grants';
import { combine, grantReadSecret, secretId } from './private/grants';

/** The bundle is repeated in the template for each completion. */
const MAX_CA_BUNDLE = 16 * 1024;

/** What one kind of endpoint adds to the options that all share. */
interface Kind {
  readonly secrets?: (secretsmanager.ISecret | undefined)[];
  spec(scope: IConstruct): EndpointSpec;
  grant?(grantee: iam.IGrantable, model?: string): iam.Grant;
}

/** Where a model is called, and with what credentials. */
export class ModelEndpoint {
  /** OpenAI's own API. */
  public static openAi(props: OpenAiProps): ModelEndpoint {
    return ModelEndpoint.openAiCompatible({ ...props, baseUrl: OPENAI_BASE_URL });
  }

  /** Any server that speaks OpenAI's API. */
  public static openAiCompatible(props: OpenAiCompatibleProps): ModelEndpoint {
    const { api: protocol = OpenAiApi.CHAT_COMPLETIONS, baseUrl, server, apiKey, apiKeyField } = props;
    return new ModelEndpoint(props, {
      secrets: [apiKey],
      spec: (scope) => ({ protocol, baseUrl, server, apiKey: apiKey && refer(scope, apiKey, apiKeyField) }),
    });
  }

  /** Azure OpenAI, with an API key or as an Entra application. */
  public static azureOpenAi(props: AzureOpenAiProps): ModelEndpoint {
    const { api: protocol = OpenAiApi.CHAT_COMPLETIONS, baseUrl, deployment, apiVersion, apiKey, entra } = props;
    if (!apiKey === !entra) throw new UserError('azureOpenAi needs one way to sign in; give either apiKey or entra');
    return new ModelEndpoint(props, {
      secrets: [apiKey, entra?.clientSecret],
      spec: (scope) => ({
        protocol,
        server: 'azure',
        baseUrl,
        deployment,
        apiVersion,
        apiKey: apiKey && refer(scope, apiKey, props.apiKeyField),
        entra: entra && {
          tenantId: entra.tenantId,
          clientId: entra.clientId,
          clientSecret: refer(scope, entra.clientSecret, entra.clientSecretField),
          scope: entra.scope,
          authorityHost: entra.authorityHost,
        },
      }),
    });
  }

  /** Amazon Bedrock's Converse API. It needs no secret, and grants just the model that is asked. */
  public static bedrock(props: BedrockProps = {}): ModelEndpoint {
    const { baseUrl = BEDROCK_BASE_URL, guardrail, role, externalId } = props;
    if (externalId && !role) throw new UserError('bedrock has an externalId but no role; add the role, or remove it');
    return new ModelEndpoint(props, {
      spec(scope) {
        const { region = Stack.of(scope).region } = props;
        return {
          protocol: 'converse',
          server: 'bedrock',
          baseUrl,
          // Lambda and the command line both know the Region that they run in.
          region: region === Aws.REGION ? undefined : region,
          deployment: guardrail && `${guardrail.id}:${guardrail.version}`,
          role: role && { arn: role.roleArn, externalId },
        };
      },
      grant: (grantee, model) => grantBedrock(grantee, props, model),
    });
  }

  /** A model deployment in SAP AI Core. */
  public static sapAiCore(props: SapAiCoreProps): ModelEndpoint {
    const { modelFamily: server = SapModelFamily.OPENAI, serviceKey } = props;
    return new ModelEndpoint(props, {
      secrets: [serviceKey],
      spec: (scope) => sapEndpoint({ ...props, server, serviceKey: refer(scope, serviceKey) }),
    });
  }

  /** @internal */
  public readonly _defaults?: JsonObject;

  private constructor(
    private readonly options: EndpointOptions,
    private readonly kind: Kind,
  ) {
    this._defaults = options.defaults;
  }

  /**
   * Allows calling the endpoint: reading its secrets, and on Bedrock invoking a model.
   * @param model a Bedrock model's id, profile or ARN; without one, every model is allowed
   */
  public grantInvoke(grantee: iam.IGrantable, model?: string): iam.Grant {
    const { secretHeaders = {}, proxy, secretEncryptionKey } = this.options;
    const secrets = [...(this.kind.secrets ?? []), ...Object.values(secretHeaders), proxy?.credentials];
    return combine(grantee, [
      ...secrets.map((secret) => secret && grantReadSecret(grantee, secret, secretEncryptionKey)),
      this.kind.grant?.(grantee, model),
    ]);
  }

  /** @internal */
  public _spec(scope: IConstruct): EndpointSpec {
    const { headers, secretHeaders, proxy, caBundle, allowInsecureHttp } = this.options;
    if (caBundle && !Token.isUnresolved(caBundle) && caBundle.length > MAX_CA_BUNDLE) {
      throw new UserError('caBundle is over 16 KB; keep only your own certificates, as the usual ones stay trusted');
    }
    const spec = this.kind.spec(scope);
    return {
      ...spec,
      ...(headers && { headers: { ...spec.headers, ...headers } }),
      secretHeaders: secretHeaders && mapValues(secretHeaders, (secret) => refer(scope, secret)),
      proxy: proxy && { url: proxy.url, credentials: proxy.credentials && refer(scope, proxy.credentials) },
      caBundle,
      allowInsecureHttp,
    };
  }
}

function refer(scope: IConstruct, secret: secretsmanager.ISecret, field?: string): SecretReference {
  return { id: secretId(scope, secret), field };
}
