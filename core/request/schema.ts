import * as z from 'zod';

// Every `error` completes the sentence "<property> is <value>; use …".

const numberFrom = (min: number, max: number): z.ZodNumber => {
  const error = `a number from ${min} to ${max}`;
  return z.number({ error }).min(min, { error }).max(max, { error });
};

const wholeNumberFrom = (min: number, max?: number): z.ZodNumber => {
  const error = `a whole number from ${min}${max === undefined ? '' : ` to ${max}`}`;
  return z
    .int({ error })
    .min(min, { error })
    .max(max ?? Number.MAX_SAFE_INTEGER, { error });
};

const textUpTo = (length: number): z.ZodString => z.string().max(length, { error: `at most ${length} characters` });
const someText = z.string().min(1, { error: 'text that is not empty' });
const name = z.string().regex(/^[\w-]{1,64}$/, { error: '1 to 64 letters, digits, underscores or hyphens' });
const level = z.enum(['low', 'medium', 'high']);

/** A map whose keys are the user's own, and stay as typed. */
const data = z.record(z.string(), z.unknown());

const cacheHints = { prompt_cache_breakpoint: data.optional(), cache_control: data.optional() };
const textPart = z.strictObject({ type: z.literal('text'), text: z.string(), ...cacheHints });
const refusalPart = z.strictObject({ type: z.literal('refusal'), refusal: z.string() });
const thinkingPart = z.strictObject({
  type: z.literal('thinking'),
  thinking: z.array(data),
  closed: z.boolean().optional(),
  signature: z.string().optional(),
});
const userPart = z.discriminatedUnion('type', [
  textPart,
  z.strictObject({
    type: z.literal('image_url'),
    image_url: z.strictObject({ url: someText, detail: z.enum(['auto', 'low', 'high']).optional() }),
    ...cacheHints,
  }),
  z.strictObject({
    type: z.literal('input_audio'),
    input_audio: z.strictObject({ data: someText, format: z.enum(['wav', 'mp3']) }),
    ...cacheHints,
  }),
  z.strictObject({
    type: z.literal('file'),
    file: z.strictObject({
      filename: z.string().optional(),
      file_data: z.string().optional(),
      file_id: z.string().optional(),
    }),
    ...cacheHints,
  }),
]);

const textOr = <Part extends z.ZodType>(part: Part): z.ZodUnion<[z.ZodString, z.ZodArray<Part>]> =>
  z.union([z.string(), z.array(part)], { error: 'text or a list of parts' });

const earlierToolCall = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('function'),
    id: someText,
    function: z.strictObject({ name, arguments: z.string() }),
    // Mistral numbers its calls, and Gemini signs the reasoning behind them.
    index: wholeNumberFrom(0).optional(),
    extra_content: data.optional(),
  }),
  z.strictObject({ type: z.literal('custom'), id: someText, custom: z.strictObject({ name, input: z.string() }) }),
]);

const speaker = { name: z.string().optional() };
const message = z.discriminatedUnion('role', [
  z.strictObject({ role: z.enum(['system', 'developer']), content: textOr(textPart), ...speaker }),
  z.strictObject({ role: z.literal('user'), content: textOr(userPart), ...speaker }),
  z.strictObject({
    role: z.literal('assistant'),
    content: textOr(z.discriminatedUnion('type', [textPart, refusalPart, thinkingPart])).optional(),
    refusal: z.string().optional(),
    audio: z.strictObject({ id: someText }).optional(),
    tool_calls: z.array(earlierToolCall).optional(),
    // Compatible servers want a model's earlier reasoning back, each under its own name.
    reasoning: z.string().optional(),
    reasoning_content: z.string().optional(),
    reasoning_details: z.array(data).optional(),
    prefix: z.boolean().optional(),
    ...speaker,
  }),
  z.strictObject({ role: z.literal('tool'), content: textOr(textPart), tool_call_id: someText, ...speaker }),
]);

const described = { name, description: z.string().optional() };
const tool = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('function'),
    function: z.strictObject({ ...described, parameters: data.optional(), strict: z.boolean().optional() }),
  }),
  z.strictObject({ type: z.literal('custom'), custom: z.strictObject({ ...described, format: data.optional() }) }),
]);

const functionReference = z.strictObject({ type: z.literal('function'), function: z.strictObject({ name }) });
const customReference = z.strictObject({ type: z.literal('custom'), custom: z.strictObject({ name }) });
const toolChoice = z.union(
  [
    z.enum(['none', 'auto', 'required']),
    z.discriminatedUnion('type', [
      functionReference,
      customReference,
      z.strictObject({
        type: z.literal('allowed_tools'),
        allowed_tools: z.strictObject({
          mode: z.enum(['auto', 'required']),
          tools: z.array(z.discriminatedUnion('type', [functionReference, customReference])),
        }),
      }),
    ]),
  ],
  { error: 'none, auto, required, or { type: "function", function: { name } }' },
);

const responseFormat = z.discriminatedUnion('type', [
  z.strictObject({ type: z.enum(['text', 'json_object']) }),
  z.strictObject({
    type: z.literal('json_schema'),
    json_schema: z.strictObject({ ...described, schema: data.optional(), strict: z.boolean().optional() }),
  }),
]);

const optional = z.strictObject({
  temperature: numberFrom(0, 2),
  top_p: numberFrom(0, 1),
  frequency_penalty: numberFrom(-2, 2),
  presence_penalty: numberFrom(-2, 2),
  max_completion_tokens: wholeNumberFrom(1),
  n: wholeNumberFrom(1, 128),
  stop: z.union([z.string(), z.array(z.string()).max(4)], {
    error: 'text or a list of up to 4 texts',
  }),
  seed: z.int({ error: 'a whole number of at most 15 digits' }),
  logit_bias: z.record(z.string().regex(/^\d+$/), wholeNumberFrom(-100, 100), {
    error: 'a map from token ids (digits) to whole numbers',
  }),
  logprobs: z.boolean(),
  top_logprobs: wholeNumberFrom(0, 20),
  response_format: responseFormat,
  tools: z.array(tool).max(128, { error: 'at most 128 tools' }),
  tool_choice: toolChoice,
  parallel_tool_calls: z.boolean(),
  // Providers add tiers often, so any is let through and an unknown one warns.
  service_tier: someText,
  stream: z.boolean(),
  stream_options: z.strictObject({ include_usage: z.boolean(), include_obfuscation: z.boolean() }).partial(),
  user: z.string(),
  reasoning_effort: z.enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']),
  verbosity: level,
  store: z.boolean(),
  metadata: z
    .record(z.string().max(64), textUpTo(512), { error: 'a map of texts with keys of at most 64 characters' })
    .refine((pairs) => Object.keys(pairs).length <= 16, { error: 'at most 16 pairs' }),
  safety_identifier: textUpTo(64),
  prompt_cache_key: z.string(),
  prompt_cache_retention: z.enum(['in_memory', '24h']),
  prompt_cache_options: z.strictObject({ ttl: someText, mode: z.enum(['implicit', 'explicit']) }).partial(),
  modalities: z.array(z.enum(['text', 'audio'])),
  audio: z.strictObject({
    voice: z.union([someText, z.strictObject({ id: someText })], { error: 'the name of a voice, or { id }' }),
    format: z.enum(['wav', 'aac', 'mp3', 'flac', 'opus', 'pcm16']),
  }),
  prediction: z.strictObject({ type: z.literal('content'), content: textOr(textPart) }),
  web_search_options: z
    .strictObject({
      search_context_size: level,
      user_location: z.strictObject({
        type: z.literal('approximate'),
        approximate: z
          .strictObject({ country: z.string(), region: z.string(), city: z.string(), timezone: z.string() })
          .partial(),
      }),
    })
    .partial(),
  moderation: z.strictObject({ model: someText, policy: data.optional() }),
  extra_body: data,
});

/** A request in the wire's spelling. `respell` brings what users type into this form. */
export const requestSchema = z.strictObject({
  model: someText,
  messages: z.array(message),
  ...optional.partial().shape,
});

export type ChatRequest = z.infer<typeof requestSchema>;
export type PropertyName = keyof ChatRequest;
export type Message = z.infer<typeof message>;
export type Tool = z.infer<typeof tool>;

/** Names for a property that differ by more than case and underscores. */
export const ALIASES: Readonly<Record<string, PropertyName>> = { max_tokens: 'max_completion_tokens', tool: 'tools' };
