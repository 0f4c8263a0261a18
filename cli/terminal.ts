import { styleText } from 'node:util';
import { inFull } from '../core/json';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow';

export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;
}

/** A model's or a provider's text must not be able to drive the terminal. */
export function inert(text: string): string {
  return text.replace(
    /(?![\n\t]|\r\n)\p{Cc}/gu,
    (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

export function warn(message: string): void {
  console.error(`${paint('yellow', 'warning:', process.stderr)} ${inert(message)}`);
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, undefined, 2));
}

export function complain(message: string): void {
  console.error(`${paint('red', 'error:', process.stderr)} ${inert(message)}`);
}

export function number(value: number): string {
  return inFull(Math.round(value));
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 90 * 60 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
