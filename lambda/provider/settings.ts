import * as z from 'zod';
import { MAX_TIMEOUT_SECONDS } from '../../core/contracts/completion';
import { MAX_REPAIRS } from '../../core/contracts/repairs';
import { UserError } from '../../core/errors';
import type { ExpectationSpec } from '../../core/gates/expectations';
import type { JsonObject } from '../../core/json';
import { expectation, findingsOf, spelledPath } from '../../core/request/describe';
import type { Finding } from '../../core/request/findings';
import { outlineOf } from '../../core/request/outline';
import { isPropertyName, respell } from '../../core/request/respell';
import { fold, nearest, pascalCase } from '../../core/request/spelling';

/** CloudFormation's own. */
const SERVICE_PROPERTIES = ['ServiceToken', 'ServiceTimeout'];
const HOST_OR_SECRET = /url|host|secret|apikey|header|proxy|bucket/;

const someText = z.string().min(1, { error: 'text that is not empty' });
const number = z.number({ error: 'a number' });
const wholeNumber = (min: number, max: number): z.ZodNumber => {
  const error = `a whole number from ${min} to ${max}`;
  return z.int({ error }).min(min, { error }).max(max, { error });
};
const scalar = z.union([z.string(), z.boolean()], { error: 'one value, or a list or map as JSON text' });

const expectationSchema = z
  .strictObject({
    field: someText,
    equals: scalar,
    one_of: z.array(scalar),
    min: number,
    max: number,
    contains: z.string(),
    lacks: z.string(),
    matches: z.string(),
    ignore_case: z.boolean(),
    called_tool: someText,
  })
  .partial();

const settingsSchema = z
  .strictObject({
    endpoint: someText,
    revision: z.string(),
    name: someText,
    timeout: wholeNumber(1, MAX_TIMEOUT_SECONDS),
    sensitive: z.boolean(),
    attributes: z.array(someText),
    repairs: wholeNumber(0, MAX_REPAIRS),
    accept_truncated: z.boolean(),
    fallbacks: z.array(z.strictObject({ model: someText, endpoint: someText.optional() })),
    when_unanswered: z
      .strictObject({ use: z.string(), keep_previous: z.string() })
      .partial()
      .refine((choices) => Object.keys(choices).length === 1, { error: 'one of Use and KeepPrevious' }),
    expect: z.array(expectationSchema),
    reason_field: someText,
    advisory: z.boolean(),
    waivers: z.array(z.strictObject({ key: z.string(), reason: z.string() })),
  })
  .partial();

const OUTLINE = outlineOf(settingsSchema);

/** What a resource says besides its request. */
export type Settings = z.infer<typeof settingsSchema>;

/** Divides a resource's properties, in any spelling, into its checked settings and its unchecked request. */
export function splitProperties(all: JsonObject): { settings: Settings; properties: JsonObject } {
  const typed: JsonObject = {};
  const properties: JsonObject = {};
  for (const [key, value] of Object.entries(all)) {
    if (OUTLINE.fields.has(fold(key))) typed[key] = value;
    else if (isPropertyName(key)) properties[key] = value;
    else if (!SERVICE_PROPERTIES.includes(key)) properties[checkedStray(key)] = value;
  }

  const findings: Finding[] = [];
  const candidate = respell(typed, findings, OUTLINE);
  const { data, error } = settingsSchema.safeParse(candidate, { error: expectation });
  findings.push(...findingsOf(error?.issues ?? [], candidate));
  if (data && findings.length === 0) return { settings: data, properties };
  throw new UserError(findings.map(({ path, message }) => `${spelledPath(typed, path)} ${message}`).join('\n'));
}

/** Refuses what was meant for the provider. Any other unknown key is for the request's check to name. */
function checkedStray(key: string): string {
  if (HOST_OR_SECRET.test(fold(key))) {
    throw new UserError(
      `${key} cannot be set, as the provider's owner fixes hosts and secrets; pick one by its name with Endpoint`,
    );
  }
  const meant = nearest(key, Object.keys(settingsSchema.shape));
  if (meant) throw new UserError(`${key} is not a known property; did you mean ${pascalCase(meant)}?`);
  return key;
}

export function expectationOf(typed: z.infer<typeof expectationSchema>, index: number): ExpectationSpec {
  const { field = '', equals, one_of: values, min, max, ignore_case: ignoreCase, called_tool: tool } = typed;
  switch (Object.keys(typed).sort().join(' ')) {
    case 'equals field':
      return { kind: 'oneOf', field, values: [equals] };
    case 'field one_of':
      return { kind: 'oneOf', field, values: values ?? [] };
    case 'field min':
    case 'field max':
    case 'field max min':
      return { kind: 'between', field, min, max };
    case 'called_tool':
      return { kind: 'calledTool', tool: tool as string };
  }
  const [name, another] = Object.keys(typed).filter((key) => key !== 'ignore_case');
  const kind = (['equals', 'contains', 'lacks', 'matches'] as const).find((each) => each === name);
  if (kind && !another) return { kind, text: String(typed[kind]), ignoreCase };
  throw new UserError(
    `Expect[${index}] is not one expectation; give Field with Equals, OneOf, or Min and Max, or else one of Equals, Contains, Lacks, Matches and CalledTool`,
  );
}
