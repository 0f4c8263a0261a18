import { UserError } from '../../errors';

/** Throws unless the text is an http(s) URL with no credential in it. `what` starts the message. */
export function parseUrl(text: string, what: string, example: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // The URL is never quoted before it is known to hold no password.
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new UserError(`${what} is not an http(s) URL; write it like ${example}`);
  }
  if (url.username || url.password || [...url.searchParams.keys()].some((name) => /key|token|secret/i.test(name))) {
    throw new UserError(`${what} of ${url.host} holds a credential; remove it, and pass the key as a secret`);
  }
  return url;
}

export function refuseClearText({ protocol, host }: URL): void {
  if (protocol !== 'http:') return;
  throw new UserError(
    `The key would go to ${host} over plain HTTP; use https, or opt in with allowInsecureHttp (--allow-insecure-http)`,
  );
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** The path and query of `suffix` under a base URL. */
export function pathUnder({ pathname, search }: URL, suffix: string): string {
  return `${pathname.replace(/\/$/, '')}${suffix}${search}`;
}

/** Where the AWS SDKs' own variables send a service's calls instead, as they do for an emulator. */
export function awsUrlOverride(service: string): URL | undefined {
  if (process.env.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS === 'true') return undefined;
  const text = process.env[`AWS_ENDPOINT_URL_${service}`] || process.env.AWS_ENDPOINT_URL;
  return text ? parseUrl(text, 'AWS_ENDPOINT_URL', 'http://localhost:4566') : undefined;
}
