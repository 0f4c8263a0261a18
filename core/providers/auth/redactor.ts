import { parseJson } from '../../json';
import { limitDepth } from '../../json-depth';

const MASK = '<key>';
/** This many characters of a key in a row count as a quote of it. */
const FRAGMENT = 10;
const MIN_CUT_PREFIX = 4;
const MAX_MESSAGE = 4000;
/** OpenAI quotes a refused key with only its middle masked. */
const HALF_MASKED = /(?<![\w-])[\w-]*\*{4,}[\w-]+/g;
const ESCAPED_ASCII = /\\(\/|u00[2-7])/;

/** Takes the secrets that it was told about out of what a server sends back. */
export class Redactor {
  private readonly secrets = new Set<string>();
  /** The secrets that cannot be taken for words. Local servers take placeholders, such as `ollama` or `EMPTY`. */
  private readonly keys = new Set<string>();
  private readonly fragments = new Set<string>();

  /** A server may quote a secret as it was sent in a form, in JSON, or without its prefix, such as `Bearer `. */
  public add(secret: string): string {
    const inForm = new URLSearchParams({ s: secret }).toString().slice('s='.length);
    const bare = secret.replace(/^[^ :]+[ :](?=.)/, '');
    for (const form of [secret, inForm, bare, JSON.stringify(bare).slice(1, -1)]) {
      this.secrets.add(form);
      if (form.length < (/\d/.test(form) && /\D/.test(form) ? 8 : 12)) continue;
      this.keys.add(form);
      for (let end = FRAGMENT; end <= form.length; end++) this.fragments.add(form.slice(end - FRAGMENT, end));
    }
    return secret;
  }

  /** Takes out whole keys, however JSON escapes them. Text that holds none is returned as it is. */
  public body(text: string): string {
    const parsed = this.keys.size > 0 && ESCAPED_ASCII.test(text) ? parseJson(text) : undefined;
    const plain = parsed === undefined ? text : JSON.stringify(limitDepth(parsed));
    const masked = mask(plain, this.keys);
    return masked === plain ? text : masked;
  }

  /** Also takes out parts of keys, as an error's text may be cut anywhere. */
  public message(whole: string): string {
    const text = mask(mask(whole, this.keys).slice(0, MAX_MESSAGE).replace(HALF_MASKED, MASK), this.secrets);
    let result = '';
    let maskedUntil = -1;
    for (let at = 0; at < text.length; at++) {
      const window = text.slice(at, at + FRAGMENT);
      if (this.fragments.has(window) || (window.length < FRAGMENT && this.startsAKey(window))) {
        if (at > maskedUntil) result += MASK;
        maskedUntil = at + FRAGMENT;
      } else if (at >= maskedUntil) result += text[at];
    }
    return result;
  }

  private startsAKey(text: string): boolean {
    return text.length >= MIN_CUT_PREFIX && [...this.keys].some((key) => key.startsWith(text));
  }
}

function mask(text: string, secrets: Iterable<string>): string {
  let masked = text;
  for (const secret of secrets) if (masked.includes(secret)) masked = masked.replaceAll(secret, MASK);
  return masked;
}
