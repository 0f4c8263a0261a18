/// <reference path="./saxen.d.ts" />
import { decodeXML } from 'entities';
import { Parser } from 'saxen';

/** A cell holds 32,767 characters. The parser would scan a much longer text again with each chunk. */
const LONGEST_TEXT = 2 ** 21;

export type Attributes = Record<string, string | undefined>;

/** Tag names come without their namespace prefix. */
export interface XmlListener {
  open(name: string, attributes: () => Attributes): void;
  text?(text: string): void;
  close?(name: string): void;
}

/** Tells the listener of the XML, and pauses after each chunk. */
export async function* parseXml(chunks: AsyncIterable<string>, listener: XmlListener): AsyncGenerator<void> {
  let sinceTag = 0;
  const parser = new Parser()
    .on('openTag', (name, attributes) => {
      sinceTag = 0;
      listener.open(localName(name), attributes);
    })
    .on('closeTag', (name) => listener.close?.(localName(name)))
    // The parser's own decoding breaks emoji. XML reads each line end as a line feed.
    .on('text', (text) => listener.text?.(decodeXML(text.replace(/\r\n?/g, '\n'))))
    .on('cdata', (text) => listener.text?.(text))
    .on('error', () => {
      throw new Error('its XML is damaged');
    });
  for await (const chunk of chunks) {
    sinceTag += chunk.length;
    if (sinceTag > LONGEST_TEXT) throw new Error('a cell is far longer than a workbook allows');
    parser.write(chunk);
    yield;
  }
  parser.end();
}

export async function parseWholeXml(chunks: AsyncIterable<string>, listener: XmlListener): Promise<void> {
  for await (const _ of parseXml(chunks, listener));
}

/** The attributes of each element with one of these names, decoded and without their prefixes. */
export async function elementsOf(chunks: AsyncIterable<string>, names: string[]): Promise<Attributes[]> {
  const elements: Attributes[] = [];
  await parseWholeXml(chunks, {
    open(tag, attributes) {
      if (!names.includes(tag)) return;
      const entries = Object.entries(attributes()).map(([name, value = '']) => [localName(name), decodeXML(value)]);
      elements.push({ ...Object.fromEntries(entries), tag });
    },
  });
  return elements;
}

function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}
