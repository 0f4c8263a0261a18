import { isObject, type JsonObject, parseJson } from '../../json';
import { limitDepth } from '../../json-depth';
import type { Failure, FailureCode, Fixes } from '../replies/failures';
import { asText } from '../replies/fields';
import { type HttpReply, MAX_REPLY_BYTES, ReplyTooLargeError, type ResponseHeaders } from './transport';

const NO_CREDIT = /insufficient_quota|credit_balance|spend_limit|usage_limit_exceeded|billing_hard_limit/;
const NO_CREDIT_MESSAGE = /credit balance is too low|reached your specified \w* ?API usage limits/i;
const OVERLOADED = /overloaded|slow_down|rate_?limit/i;
const CONTEXT_OVERFLOW =
  /context_length_exceeded|exceed_context_size|too_many_prompt_tokens|max(imum)? (context|prompt) length|(prompt|input) (is )?too long|input tokens exceeded|too many input tokens|input token count .{0,20}exceeds|exceeds the context (window|length)/i;
const BAD_KEY =
  /invalid_api_key|API key not valid|Incorrect API key|API_KEY_INVALID|security token .* is (expired|invalid)/;
const BATCH_QUEUE_FULL = /token_limit_exceeded|ServiceQuotaExceeded/;
const NO_IAM_GRANT = /is not authorized to perform/;
const NO_MODEL = /model_not_found|model_decommissioned|model identifier is invalid/;
const PROXY_REFUSAL = /^Proxy response \((\d+)\)/;
const NEVER_CONNECTED = /^(ECONNREFUSED|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|EMFILE|UND_ERR_CONNECT_TIMEOUT)$/;
const WRONG_HOST = /^(ENOTFOUND|EPROTO|ERR_SSL|ERR_TLS)|CERT|UNABLE_TO_VERIFY/;

const FIXES: Fixes = {
  throttled: 'the quota is used up for now',
  server_error: 'the provider is failing; try again later',
  unauthorized: 'the key was refused; check that the secret holds a current key for this endpoint',
  no_credit: 'the account has no credit or has reached its spend limit; add credit or raise the limit',
  wrong_address: 'redirects are not followed, so that a key stays with its host; set the base URL to the final address',
  forbidden: 'access was denied; check that this key may use this model',
  not_granted: 'IAM denied the call; grant the caller this model, and the guardrail if there is one',
  not_found: "check the model's name and the base URL, which usually ends in /v1",
  too_large: 'the request is too large for the model or the quota; shorten the prompt or lower MaxTokens',
  prompt_filtered: "the provider's content filter blocked the prompt; reword it",
  truncated: 'the answer was truncated before it began; raise MaxTokens, which also counts reasoning',
  bad_request: 'the request was refused; correct what the provider names',
};

/** Refusals that their status alone would misread. */
const KNOWN_REFUSALS: readonly { message: RegExp; code: FailureCode; fix: string }[] = [
  {
    message: /aws-marketplace:|AWS Marketplace/,
    code: 'forbidden',
    fix: 'this account has not subscribed to the model; an administrator with aws-marketplace:Subscribe must call it once, for example in the Bedrock playground',
  },
  {
    message: /use case details/,
    code: 'forbidden',
    fix: "an administrator must submit Anthropic's use case form once for this account, in the Bedrock console's model catalog",
  },
  {
    message: /No endpoints found that (can handle|support)/,
    code: 'not_found',
    fix: 'no provider of this model takes all the properties; remove those that it lacks, or use another model',
  },
];

interface ProviderError {
  readonly message: string;
  /** Its type, code and details as one text; these change less often than the message. */
  readonly codes: string;
  readonly param?: string;
  readonly status?: number;
}

/**
 * Why a reply is an error. Also reads the errors that some servers send under status 200.
 * A 503 is a server error whatever its words: only other calls' answers can show that it is throttling.
 */
export function failureOfReply({ status, headers, body }: HttpReply, host: string, fixes: Fixes = {}): Failure {
  const error = providerError(body);
  const retryAfterMs = retryAfter(headers);
  const isQueueFull =
    (status === 400 || status === 429) && BATCH_QUEUE_FULL.test(`${error.codes} ${headers['x-amzn-errortype']}`);
  const meant = status === 200 ? (error.status ?? impliedStatus(error)) : status;
  const known =
    meant === 403 || meant === 404 ? KNOWN_REFUSALS.find(({ message }) => message.test(error.message)) : undefined;
  const code = isQueueFull ? 'throttled' : (known?.code ?? classify(meant, error, retryAfterMs));
  const fix = known?.fix || (code === 'bad_request' && parameterFix(error)) || fixes[code] || FIXES[code];
  const what = status === 200 ? 'HTTP 200 with an error' : `HTTP ${status}`;
  // An error under status 200 may come after the model has run, so it may be billed.
  const billedCode = status === 200 && code === 'server_error' ? 'interrupted' : code;
  const failure = {
    code: billedCode,
    summary: `${what} from ${host}: ${fix}`,
    detail: error.message,
    retryAfterMs,
    status,
  };
  return isQueueFull ? { ...failure, isQueueFull } : failure;
}

export function failureOfNetworkError(error: unknown, host: string): Failure {
  const { code = 'no code', syscall, message } = error as NodeJS.ErrnoException;
  const proxyStatus = Number(PROXY_REFUSAL.exec(message)?.[1]);
  if (proxyStatus >= 500) return { code: 'unreachable', summary: `Cannot reach ${host} (HTTP ${proxyStatus})` };
  if (proxyStatus) {
    const summary = `Cannot connect to ${host} (HTTP ${proxyStatus}); check the proxy's credentials and rules`;
    return { code: 'unauthorized', summary };
  }
  if (WRONG_HOST.test(code)) {
    return {
      code: 'wrong_address',
      summary: `Cannot connect to ${host} (${code}); check the base URL and its certificate, which may need a CA bundle`,
    };
  }
  if (NEVER_CONNECTED.test(code) || syscall === 'connect' || error instanceof AggregateError) {
    return { code: 'unreachable', summary: `Cannot reach ${host} (${code}); check that it is up, and the route to it` };
  }
  if (code.endsWith('_TIMEOUT')) {
    return { code: 'timed_out', summary: `${host} did not answer in time; raise the timeout or lower MaxTokens` };
  }
  if (error instanceof ReplyTooLargeError || code === 'UND_ERR_RES_EXCEEDED_MAX_SIZE') {
    const megabytes = Math.floor((error instanceof ReplyTooLargeError ? error.maxBytes : MAX_REPLY_BYTES) / 2 ** 20);
    return { code: 'not_a_completion', summary: `The reply from ${host} is over ${megabytes} MB; ask for less` };
  }
  return { code: 'interrupted', summary: `The connection to ${host} broke (${code}); try again later` };
}

function classify(status: number, { codes, message }: ProviderError, retryAfterMs: number | undefined): FailureCode {
  if (status < 400) return 'wrong_address';
  if (NO_CREDIT.test(codes) || NO_CREDIT_MESSAGE.test(message)) return 'no_credit';
  if (status === 402) return retryAfterMs === undefined ? 'no_credit' : 'throttled';
  if (status === 429) return message.startsWith('Request too large') ? 'too_large' : 'throttled';
  if (status === 529) return 'throttled';
  if (status === 503) return 'server_error';
  if (status === 413 || CONTEXT_OVERFLOW.test(`${codes} ${message}`)) return 'too_large';
  if (status >= 500 || [408, 409, 424, 425].includes(status)) return 'server_error';
  if (status === 401 || status === 407 || BAD_KEY.test(`${codes} ${message}`)) return 'unauthorized';
  if (status === 403) return NO_IAM_GRANT.test(message) ? 'not_granted' : 'forbidden';
  if (status === 404 || status === 405 || NO_MODEL.test(`${codes} ${message}`)) return 'not_found';
  if (/content_filter|content_policy|invalid_prompt/.test(codes)) return 'prompt_filtered';
  return message.startsWith('Could not finish the message because max_tokens') ? 'truncated' : 'bad_request';
}

function impliedStatus({ codes }: ProviderError): number {
  if (OVERLOADED.test(codes)) return 429;
  return /invalid|not_found|content_filter/.test(codes) ? 400 : 500;
}

function parameterFix({ param, message }: ProviderError): string | undefined {
  if (param === 'reasoning_effort' && /tool/i.test(message)) {
    return 'this model takes no tools while it reasons; set reasoning_effort to "none", or use the Responses API';
  }
  if (param === 'max_tokens' && message.includes('max_completion_tokens')) {
    return 'this model takes only max_completion_tokens; say that the server is OpenAI (server: ModelServer.OPENAI, or --server openai beside the base URL)';
  }
  if (message.includes('on-demand throughput')) {
    return "this model is served only through an inference profile; put its prefix, such as us. or global., before the model's id";
  }
  return param && /^[\w.[\]]{1,80}$/.test(param) ? `${param} was refused; change or remove it` : undefined;
}

function providerError(body: string): ProviderError {
  // Gemini wraps the error in a list; Mistral and Bedrock have no `error` around it.
  const [parsed] = [limitDepth(parseJson(body))].flat();
  if (!isObject(parsed)) return { message: body.slice(0, 4000).replace(/<[^>]*>/g, ' '), codes: '' };
  const error: JsonObject = isObject(parsed.error) ? parsed.error : parsed;
  const message = error.message ?? error.Message ?? error.detail ?? error.error_description ?? error.error ?? '';
  // OpenRouter's own message says only that the provider returned an error.
  const cause = isObject(error.metadata) && error.metadata.raw;
  const status = typeof error.code === 'object' ? 0 : Number(error.code);
  return {
    message: cause ? `${asText(message)}: ${asText(cause)}` : asText(message),
    codes: JSON.stringify([error.type, error.code, error.details]),
    param: typeof error.param === 'string' ? error.param : undefined,
    status: status >= 400 && status < 600 ? status : undefined,
  };
}

function retryAfter(headers: ResponseHeaders): number | undefined {
  const stated = headers['retry-after'];
  const candidates = [
    Number(headers['retry-after-ms']),
    Number(stated) * 1000,
    Date.parse(String(stated)) - Date.now(),
  ];
  const milliseconds = candidates.find(Number.isFinite);
  return milliseconds === undefined ? undefined : Math.max(0, milliseconds);
}
