import type { SecretReference } from '../endpoints/spec';
import type { HttpReply, HttpRequest, Identity } from '../http/transport';

export type SecretReader = (reference: SecretReference) => Promise<string>;

/** What proves to an endpoint who is calling. */
export interface Credentials {
  /** Works for any request to the provider. */
  authorize(request: HttpRequest): HttpRequest;
  /** The key, where there is one that stays the same from read to read. */
  readonly key?: string;
  /** In epoch milliseconds. */
  readonly expiresAt?: number;
}

/** What getting credentials may use. */
export interface AuthPorts {
  readonly readSecret: SecretReader;
  /** Keeps a secret out of every later message, and returns it. */
  conceal(secret: string): string;
  /** Reaches a token service by the endpoint's route, with none of the endpoint's headers. */
  send(request: HttpRequest, identity?: Identity): Promise<HttpReply>;
}
