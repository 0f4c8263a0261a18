import { readPropertiesFile, withSchemasAsText } from '../core/request/file';

/** An image, by URL or as a data URL. */
export interface ImageUrl {
  /** An https:// or data: URL. */
  readonly url: string;
  /** auto, low or high. */
  readonly detail?: string;
}

/** Audio in base64. */
export interface InputAudio {
  /** The recording's bytes, in base64. */
  readonly data: string;
  /** wav or mp3. */
  readonly format: string;
}

/** A file, as a data URL or by the id of an upload. */
export interface InputFile {
  /** The name that the model sees. */
  readonly filename?: string;
  /** The file's content, as a data URL. */
  readonly fileData?: string;
  /** The id of a file uploaded to the provider. */
  readonly fileId?: string;
}

/** One part of a message. Set one of `text`, `imageUrl`, `inputAudio` and `file`. */
export interface ContentPart {
  /**
   * text, image_url, input_audio or file.
   * @default - follows from the field that is set
   */
  readonly type?: string;
  /** Text for the model to read. */
  readonly text?: string;
  /** An image for the model to look at. */
  readonly imageUrl?: ImageUrl;
  /** A recording for the model to hear. */
  readonly inputAudio?: InputAudio;
  /** A document for the model to read. */
  readonly file?: InputFile;
}

/** The function that an earlier turn called. */
export interface CalledFunction {
  /** The function's name, as in `tools`. */
  readonly name: string;
  /** JSON text. */
  readonly arguments: string;
}

/** A tool call that the model made in an earlier turn. */
export interface EarlierToolCall {
  /** What the tool's reply gives as its `toolCallId`. */
  readonly id: string;
  /**
   * The kind of tool.
   * @default function
   */
  readonly type?: string;
  /** What was called, and with which arguments. */
  readonly function: CalledFunction;
}

/** One turn of the conversation. */
export interface ChatMessage {
  /** system, developer, user, assistant or tool. */
  readonly role: string;
  /** Text, or a list of parts. Only an assistant's tool call may leave it out. */
  readonly content?: string | ContentPart[];
  /** Tells apart speakers who have the same role. */
  readonly name?: string;
  /** For the role assistant: the tools that it called in this turn. */
  readonly toolCalls?: EarlierToolCall[];
  /** For the role tool: the call that this message answers. */
  readonly toolCallId?: string;
}

/** A schema that the answer must fit. */
export interface NamedSchema {
  /** A short name for the kind of answer. */
  readonly name: string;
  /** Tells the model what the answer is for. */
  readonly description?: string;
  /** A JSON Schema, as a map or as JSON text. Outside TypeScript, text keeps its nulls and its order. */
  readonly schema?: any;
  /** Whether the provider constrains the model to the schema. The answer is checked either way. */
  readonly strict?: boolean;
}

/** The form of the answer. */
export interface ResponseFormat {
  /** text, json_object or json_schema. */
  readonly type: string;
  /** Required for the type json_schema. */
  readonly jsonSchema?: NamedSchema;
}

/** A function that the model may call. */
export interface FunctionDefinition {
  /** The name by which the model calls it. */
  readonly name: string;
  /** Tells the model what it does and when to call it. */
  readonly description?: string;
  /** A JSON Schema, as a map or as JSON text. */
  readonly parameters?: any;
  /** Whether the provider constrains the model to the parameters. The arguments are checked either way. */
  readonly strict?: boolean;
}

/** A tool that the model may call. */
export interface ChatTool {
  /**
   * The kind of tool.
   * @default function
   */
  readonly type?: string;
  /** Its name and parameters. */
  readonly function: FunctionDefinition;
}

/** Options of a streamed reply. */
export interface StreamOptions {
  /**
   * Whether the stream ends with its token counts.
   * @default true
   */
  readonly includeUsage?: boolean;
  /** Whether the provider pads events to hide their sizes. */
  readonly includeObfuscation?: boolean;
}

/** A request's properties, typed. What is left out is not sent, so the service's own default applies. */
export interface ChatProperties {
  /** Required, unless the endpoint's defaults name one. */
  readonly model?: string;
  /** Required, unless the endpoint's defaults hold them. */
  readonly messages?: ChatMessage[];
  /** From 0 to 2. */
  readonly temperature?: number;
  /** From 0 to 1. */
  readonly topP?: number;
  /** From -2 to 2. */
  readonly frequencyPenalty?: number;
  /** From -2 to 2. */
  readonly presencePenalty?: number;
  /** The cap on output tokens, reasoning included. It is sent in the field that the endpoint honours. */
  readonly maxTokens?: number;
  /** How many choices to return. Each is paid for. */
  readonly n?: number;
  /** Up to four sequences that end the answer. */
  readonly stop?: string[];
  /** Asks for repeatable sampling, which providers do not promise. */
  readonly seed?: number;
  /** From token ids to whole numbers from -100 to 100. */
  readonly logitBias?: Record<string, number>;
  /** Whether the reply gives each output token's log probability. */
  readonly logprobs?: boolean;
  /** From 0 to 20. Needs `logprobs`. */
  readonly topLogprobs?: number;
  /** Text, any JSON, or JSON that fits a schema. */
  readonly responseFormat?: ResponseFormat;
  /** Up to 128. */
  readonly tools?: ChatTool[];
  /** none, auto, required, or `{ function: { name } }`. */
  readonly toolChoice?: any;
  /** Whether one answer may call several tools. */
  readonly parallelToolCalls?: boolean;
  /** The provider's class of speed and price, such as flex or priority. */
  readonly serviceTier?: string;
  /** A stream gives the same result as a plain reply, and keeps a long call's connection busy. */
  readonly stream?: boolean;
  /** Needs `stream`. */
  readonly streamOptions?: StreamOptions;
  /** An id of the end user, for the provider. */
  readonly user?: string;
  /** none, minimal, low, medium, high, xhigh or max. */
  readonly reasoningEffort?: string;
  /** low, medium or high. */
  readonly verbosity?: string;
  /** Whether the provider keeps the completion for its own tools. */
  readonly store?: boolean;
  /** Up to 16 pairs. */
  readonly metadata?: Record<string, string>;
  /** A stable, anonymous id of the end user, for the provider's abuse checks. */
  readonly safetyIdentifier?: string;
  /** Groups requests that begin alike, for the provider's prompt cache. */
  readonly promptCacheKey?: string;
  /** in_memory or 24h. */
  readonly promptCacheRetention?: string;
  /** `{ ttl, mode }`. */
  readonly promptCacheOptions?: Record<string, any>;
  /** text, audio or both. */
  readonly modalities?: string[];
  /** `{ voice, format }`. */
  readonly audio?: Record<string, any>;
  /** `{ type: 'content', content }`. */
  readonly prediction?: Record<string, any>;
  /** `{ searchContextSize, userLocation }`. */
  readonly webSearchOptions?: Record<string, any>;
  /** `{ model, policy }`. */
  readonly moderation?: Record<string, any>;
  /** A server's own parameters, sent unchecked and as typed. */
  readonly extraBody?: Record<string, any>;
}

/** Ways to make the key/value map that a construct takes as `properties`. */
export class ChatCompletionsProperties {
  /** From a typed struct, for editor completion. */
  public static of(properties: ChatProperties): Record<string, any> {
    return { ...properties };
  }

  /** From a JSON or YAML file. In Python, Java and Go, its schemas come back as JSON text. */
  public static fromFile(path: string): Record<string, any> {
    const properties = readPropertiesFile(path);
    // On their way to another language and back, maps lose their nulls and their order.
    return process.env.JSII_AGENT ? withSchemasAsText(properties) : properties;
  }

  private constructor() {}
}
