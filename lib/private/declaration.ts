import { Annotations, Token } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { checkAttachable } from '../../core/contracts/attachable';
import { escapeSlots, SLOT } from '../../core/contracts/slots';
import { UserError } from '../../core/errors';
import { isObject, type JsonObject } from '../../core/json';
import { checkEndpoint } from '../../core/providers/endpoints/check-endpoint';
import { checkRequest } from '../../core/providers/endpoints/check-request';
import type { EndpointSpec } from '../../core/providers/endpoints/spec';
import { underTypedKeys } from '../../core/request/check';
import { partsOf } from '../../core/request/parts';
import type { ChatRequest } from '../../core/request/schema';
import { fold } from '../../core/request/spelling';
import type { ModelEndpoint } from '../model-endpoint';
import type { Slots } from './slots';

const SLOT_AS_STRUCTURE =
  /"(?:messages|tools|tool_choice|response_format|schema|parameters|metadata|extra_body)":"\$\{(\d+)\}"/g;

/** An endpoint and properties, checked at synth, with slots in place of deploy-time values. */
export interface Declaration {
  readonly endpoint: EndpointSpec;
  readonly request: ChatRequest;
  /** `request` under the user's own keys. */
  readonly properties: JsonObject;
  readonly warnings: string[];
  /** The model as the user gave it, with tokens in place of slots: what `grantInvoke` takes. */
  readonly model?: string;
}

export function buildDeclaration(
  scope: IConstruct,
  slots: Slots,
  props: { endpoint: ModelEndpoint; properties: JsonObject },
  deferred: RegExp = SLOT,
): Declaration {
  const typed = slots.extract(props.properties);
  if (!isObject(typed)) throw new UserError('properties is not a map; write { Model: …, Messages: […] }');
  const defaults = slots.extract(props.endpoint._defaults);
  const endpoint = slots.extract(props.endpoint._spec(scope));
  checkEndpoint(endpoint, SLOT);

  const { request, warnings } = checkRequest(endpoint, typed, { defaults, deferred });
  checkFiles(endpoint, request);
  for (const [, id] of JSON.stringify(request).matchAll(SLOT_AS_STRUCTURE)) slots.structures.add(id as string);
  for (const warning of warnings) {
    Annotations.of(scope).addWarningV2(`cdk-chat-completions:${warning.split(' ')[0]}`, warning);
  }
  const model = modelIn(props.properties) ?? modelIn(props.endpoint._defaults);
  return { endpoint, request, properties: underTypedKeys(request, { ...typed, ...defaults }), warnings, model };
}

/** Throws unless the endpoint takes the files that the messages hold, as `Attachment.fromFile` gives them. */
export function checkFiles(endpoint: EndpointSpec, { messages }: ChatRequest): void {
  for (const part of [messages].flat().flatMap((message) => (Array.isArray(message.content) ? partsOf(message) : []))) {
    const { url, file_data, data } = Object(Reflect.get(Object(part), part.type));
    const content = url?.startsWith('data:') ? url : (file_data ?? data);
    if (content) checkAttachable(endpoint, part, content.length * 0.75);
  }
}

function modelIn(properties: JsonObject = {}): string | undefined {
  const [, model] = Object.entries(properties).find(([key, value]) => fold(key) === 'model' && value) ?? [];
  return model === undefined ? undefined : Token.asString(model);
}

export function ledgerName(scope: IConstruct, { name = scope.node.path }: { name?: string }): string {
  if (name === '' || Token.isUnresolved(name))
    throw new UserError('name is empty or a deploy-time value; use plain text');
  return escapeSlots(name);
}
