import { createParser } from 'eventsource-parser';

/** The data of each server-sent event in a whole body. */
export function eventsIn(body: string): string[] {
  const events: string[] = [];
  // The added line ends close a last event that the server left open.
  createParser({ onEvent: ({ data }) => events.push(data) }).feed(`${body}\n\n`);
  return events.filter((data) => data.trim() !== '');
}
