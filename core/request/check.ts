import { QuotingError } from '../errors';
import { isObject, type JsonObject } from '../json';
import { expectation, findingsOf, spelledPath, valueAt } from './describe';
import type { Finding, Path, Rule } from './findings';
import { MODEL_WARNINGS } from './model-warnings';
import { respell } from './respell';
import { PROTOCOL_RULES, SENT_ONLY_WITH } from './rules';
import { type ChatRequest, requestSchema } from './schema';

const MAX_LISTED = 10;
const COMMON_RULES = [...PROTOCOL_RULES, ...MODEL_WARNINGS];

export interface CheckOptions {
  /** The endpoint's own rules. */
  readonly rules?: readonly Rule[];
  /** Properties that apply where the request sets none. */
  readonly defaults?: JsonObject;
  /** Matches text that holds a value known only later, which is then checked only then. */
  readonly deferred?: RegExp;
}

export interface CheckedProperties {
  /** Where values are deferred, they stand in it as they were given, whatever the type says. */
  readonly request: ChatRequest;
  readonly warnings: string[];
}

/** Turns properties in any spelling into a request, or throws an error that lists what is wrong. */
export function checkProperties(typed: JsonObject, options: CheckOptions = {}): CheckedProperties {
  const { rules = [], defaults, deferred } = options;
  const findings: Finding[] = [];
  const own = respell(typed, findings);
  const candidate = defaults ? { ...respell(defaults, findings), ...own } : own;
  // A cap that is sent under the server's own name is still the request's cap, which a budget needs.
  const extraCap = isObject(candidate.extra_body) ? candidate.extra_body.max_tokens : undefined;
  if (extraCap !== undefined)
    candidate.max_completion_tokens ??= respell({ max_tokens: extraCap }, findings).max_completion_tokens;

  if (!requestSchema.safeParse(candidate).success) {
    const issues = requestSchema.safeParse(candidate, { error: expectation }).error?.issues ?? [];
    findings.push(...findingsOf(issues, candidate).filter(({ path }) => !isDeferred(candidate, path, deferred)));
  }
  const request = candidate as ChatRequest;
  if (findings.length === 0) {
    for (const rule of rules.length > 0 ? [...COMMON_RULES, ...rules] : COMMON_RULES) {
      if (request[rule.reads[0]] === undefined) continue;
      if (deferred && rule.reads.some((name) => deferred.test(JSON.stringify(request[name] ?? null)))) continue;
      findings.push(...rule.check(request));
    }
  }

  const placeOf = ({ path }: Finding): string =>
    spelledPath(String(path[0]) in own ? typed : { ...typed, ...defaults }, path);
  const sentence = (finding: Finding): string => `${placeOf(finding)} ${finding.message}`;
  const errors = findings.filter((finding) => !finding.warning);
  if (errors.length > 0) {
    const listed = errors.slice(0, MAX_LISTED);
    const more = errors.length > listed.length ? [`and ${errors.length - listed.length} more`] : [];
    throw new QuotingError(
      `Invalid properties: ${[...new Set(listed.map(({ path }) => spelledPath(typed, path.slice(0, 1))))].join(', ')}`,
      [...listed.map(sentence), ...more].join('\n'),
    );
  }
  for (const [property, needed] of SENT_ONLY_WITH) {
    if (property in request && !request[needed]) delete request[property];
  }
  return { request, warnings: findings.map(sentence) };
}

function isDeferred(request: JsonObject, path: Path, deferred: RegExp | undefined): boolean {
  return [valueAt(request, path), path.at(-1)].some((text) => typeof text === 'string' && deferred?.test(text));
}

/** A checked request under the top-level keys that the user typed, which later messages then use too. */
export function underTypedKeys(request: ChatRequest, typed: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(request).map(([name, value]) => [spelledPath(typed, [name]), value]));
}
