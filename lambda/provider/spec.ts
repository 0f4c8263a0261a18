import { checkAttribute } from '../../core/contracts/answer-fields';
import {
  type CompletionSpec,
  DEFAULT_TIMEOUT_SECONDS,
  hasVerdict,
  OUTPUT_ATTRIBUTES,
} from '../../core/contracts/completion';
import { checkedGate } from '../../core/contracts/gate';
import { DEFAULT_ENDPOINT, type ProviderSpec } from '../../core/contracts/provider';
import { UserError } from '../../core/errors';
import { type JsonObject, listNames } from '../../core/json';
import { checkEndpoint } from '../../core/providers/endpoints/check-endpoint';
import { checkRequest } from '../../core/providers/endpoints/check-request';
import { underTypedKeys } from '../../core/request/check';
import { droppedDefault } from '../../core/request/dropped-default';
import { restoreTypes } from '../../core/request/restore-types';
import { pascalCase } from '../../core/request/spelling';
import { attributeNamed } from './attribute-names';
import { expectationOf, type Settings } from './settings';

const OUTPUTS: string[] = Object.values(OUTPUT_ATTRIBUTES);

/** Does for a hand-written resource what `ChatCompletion` does at synth. */
export function specOf(provider: ProviderSpec, name: string, settings: Settings, typed: JsonObject): CompletionSpec {
  const { expect = [], when_unanswered: standIn, sensitive } = settings;
  // With no list, the address counts as read, so that there is an object behind it even for a stand-in.
  const { attributes = standIn ? ['ResultAddress'] : [] } = settings;
  const { spec: endpoint, defaults } = endpointNamed(provider, settings.endpoint);
  const { request } = checkRequest(endpoint, restoreTypes(typed), { defaults });

  const readings = attributes
    .filter((name) => !OUTPUTS.includes(name))
    .map((name) => [name, attributeNamed(name)] as const);
  for (const [, attribute] of readings) checkAttribute(attribute, request);
  const { reason_field: reasonField, advisory, waivers } = settings;
  const gate = checkedGate({ expectations: expect.map(expectationOf), reasonField, advisory, waivers }, request);
  const whenUnanswered = standIn && {
    text: standIn.use ?? standIn.keep_previous ?? '',
    keepPrevious: standIn.use === undefined,
  };
  if (gate?.advisory && !standIn && !settings.attributes) {
    // CloudFormation's own failure for a missing attribute would hide the outage.
    throw new UserError(
      'An advisory gate goes on without an answer, so it must list what the stack reads; add Attributes, such as [Verdict]',
    );
  }
  if (!hasVerdict({ gate, whenUnanswered }) && attributes.includes(OUTPUT_ATTRIBUTES.verdict)) {
    throw new UserError('Attributes lists Verdict, which would always be passed; add Expect or WhenUnanswered');
  }

  return {
    name,
    endpoint,
    properties: underTypedKeys(request, { ...typed, ...defaults }),
    revision: settings.revision,
    timeoutSeconds: settings.timeout ?? DEFAULT_TIMEOUT_SECONDS,
    sensitive,
    gate,
    whenUnanswered,
    outputs: readings.length < attributes.length,
    listedOutputs: attributes.filter((each) => OUTPUTS.includes(each)),
    readings: Object.fromEntries(readings),
    repairs: settings.repairs,
    acceptTruncated: settings.accept_truncated,
    fallbacks: settings.fallbacks?.map(({ model, endpoint: endpointName }, index) => {
      const other = endpointName === undefined ? undefined : endpointNamed(provider, endpointName);
      const dropped = droppedDefault(other?.defaults, typed, request);
      if (!dropped) return { model, endpoint: other?.spec };
      throw new UserError(
        `Fallbacks[${index}].Endpoint has a default for ${pascalCase(dropped)}, but a fallback gets the first choice's request; set ${pascalCase(dropped)} in the resource`,
      );
    }),
  };
}

function endpointNamed({ endpoints }: ProviderSpec, name: string | undefined): ProviderSpec['endpoints'][string] {
  const names = Object.keys(endpoints);
  const wanted = name ?? (names.length === 1 ? names[0] : DEFAULT_ENDPOINT);
  const [, endpoint] = Object.entries(endpoints).find(([each]) => each === wanted) ?? [];
  if (!endpoint) {
    // What was typed is not quoted, as it may be a URL with a key in it.
    const fault = name === undefined ? 'is missing' : 'names no endpoint of the provider';
    throw new UserError(`Endpoint ${fault}; use one of ${listNames(names)}`);
  }
  checkEndpoint(endpoint.spec);
  return endpoint;
}
