/** The library ships no types. */
declare module 'saxen' {
  export class Parser {
    public on(event: 'openTag', listener: (name: string, attributes: () => Record<string, string>) => void): this;
    public on(event: 'closeTag' | 'text' | 'cdata', listener: (value: string) => void): this;
    public on(event: 'error', listener: (error: Error) => void): this;
    public write(xml: string): this;
    public end(): void;
  }
}
