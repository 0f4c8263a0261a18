import { UserError } from '../../errors';
import { cacheHintsIn } from '../../request/parts';
import type { ChatRequest } from '../../request/schema';
import { BEDROCK_BASE_URL, serverOf } from './endpoint';
import { type Limits, lacks, only, rulesFrom } from './limits';
import type { BatchApiName } from './servers';
import type { EndpointSpec } from './spec';

/** How a run uses its endpoint's Batch API. */
export interface BatchApiSpec {
  /** How long after its start the run should be done, by live calls if need be. */
  readonly deadlineSeconds?: number;
  /** How long before the deadline open batches are cancelled. */
  readonly liveSeconds?: number;
  /** Replaces the service's usual limit. */
  readonly maxRows?: number;
  /** Azure's batch deployment, where the endpoint's own is for live calls. */
  readonly deployment?: string;
  /** The role that Bedrock works as, and the s3:// prefix where it reads and writes. */
  readonly serviceRole?: string;
  readonly location?: string;
}

/** What a Batch API takes. Synth needs this, and none of the services. */
interface BatchLimits {
  readonly minRows: number;
  readonly maxRows: number;
  readonly limits: Limits;
}

/** Polling for much longer would fill the state machine's execution history. */
export const LONGEST_WAIT_SECONDS = 7 * 24 * 3600;
export const S3_LOCATION = /^s3:\/\/([^/]+)\/?(.*?)\/?$/;

const NOT_LIVE: Limits = {
  ...lacks('stream', 'stream_options'),
  service_tier: only('auto or default', ({ service_tier: tier }) => tier === 'auto' || tier === 'default'),
};

const BATCH_LIMITS: Readonly<Record<BatchApiName, BatchLimits>> = {
  openai: { minRows: 1, maxRows: 50_000, limits: NOT_LIVE },
  azure: { minRows: 1, maxRows: 100_000, limits: NOT_LIVE },
  bedrock: {
    minRows: 100,
    maxRows: 50_000,
    limits: {
      ...NOT_LIVE,
      ...lacks('tools'),
      messages: only('no cache_control', (request) => cacheHintsIn(request).length === 0),
    },
  },
};

export function batchTermsOf(endpoint: EndpointSpec): BatchLimits {
  const { batchApi, label } = serverOf(endpoint);
  if (batchApi) return BATCH_LIMITS[batchApi];
  throw new UserError(
    `batchApi (--batch-api) cannot be used with ${label}, only with OpenAI, Azure OpenAI and Amazon Bedrock; ` +
      'remove it, or say that a gateway leads to OpenAI (server: ModelServer.OPENAI, or --server openai)',
  );
}

/** Throws if the endpoint's Batch API cannot work with these settings. */
export function checkBatchApi(endpoint: EndpointSpec, spec: BatchApiSpec): void {
  const { minRows } = batchTermsOf(endpoint);
  const { batchApi, label } = serverOf(endpoint);
  const { deadlineSeconds: deadline, liveSeconds, maxRows = minRows, deployment, serviceRole, location } = spec;
  const refuseIf = (isWrong: unknown, reason: string): void => {
    if (isWrong) throw new UserError(`The Batch API of ${label} ${reason}`);
  };
  refuseIf(maxRows < minRows, `takes no batch under ${minRows} rows; raise maxRows (--batch-rows)`);
  refuseIf(deadline && deadline > LONGEST_WAIT_SECONDS, 'is waited for a week at most; shorten the deadline');
  refuseIf(liveSeconds && !deadline, 'has liveTime (--live-time) but no deadline; add one, or remove it');
  refuseIf(
    deadline && liveSecondsOf(spec) >= deadline,
    `would get no time, as the last ${liveSecondsOf(spec)} s before the deadline are for live calls; ` +
      'set a later deadline, or a shorter liveTime (--live-time)',
  );
  if (batchApi === 'azure') {
    refuseIf(
      deadline && !deployment,
      'needs a batch deployment, which takes no live calls; with a deadline, name it in batchApi.deployment ' +
        "(--batch-deployment), and keep the endpoint's own for live calls",
    );
  } else refuseIf(deployment, 'has no deployments; remove batchApi.deployment (--batch-deployment)');

  if (batchApi === 'bedrock') {
    refuseIf(endpoint.deployment, 'is not known to apply a guardrail; remove the guardrail, or call live');
    refuseIf(endpoint.role, "cannot be used through the endpoint's role; remove the role, or call live");
    refuseIf(endpoint.baseUrl !== BEDROCK_BASE_URL, "is not at the endpoint's baseUrl; remove that, or call live");
    refuseIf(
      !serviceRole || !S3_LOCATION.test(location ?? ''),
      'needs a role and a place in S3; add --batch-role ARN and --batch-location s3://BUCKET/PREFIX/',
    );
  } else refuseIf(serviceRole || location, 'does not use S3; remove --batch-role and --batch-location');
}

/** Throws if the request has a property that the endpoint's Batch API cannot honour. */
export function checkBatchRequest(endpoint: EndpointSpec, request: ChatRequest, subject = 'The request'): void {
  for (const rule of rulesFrom(batchTermsOf(endpoint).limits, `the Batch API of ${serverOf(endpoint).label}`)) {
    const [finding] = request[rule.reads[0]] === undefined ? [] : rule.check(request);
    if (finding) throw new UserError(`${subject}: ${rule.reads[0]} ${finding.message}`);
  }
}

/** By default a quarter of the deadline, and more than the ten minutes that cancelling can take. */
export function liveSecondsOf({ deadlineSeconds = 0, liveSeconds }: BatchApiSpec): number {
  return liveSeconds ?? Math.max(deadlineSeconds / 4, 15 * 60);
}
