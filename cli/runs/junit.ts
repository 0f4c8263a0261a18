import { escapeUTF8 } from 'entities/escape';
import { describeRejection } from '../../core/gates/gate';
import type { CollectedRow } from '../../core/results/row-results';
import { StreamedObject } from '../../core/storage/streamed-object';
import { placeOf } from './run-here';

/** XML 1.0 cannot hold these, even escaped. */
const NOT_XML = /(?![\t\n\r])[\p{Cc}\p{Cs}\ufffe\uffff]/gu;

export interface TestCase {
  readonly name: string;
  /** `failure`: the model said no. `error`: there was no answer. */
  readonly error?: { readonly kind: 'failure' | 'error' | 'skipped'; readonly message: string };
}

/** JUnit XML, written as the cases come: a large run becomes several suites of one name. */
export class JUnitFile {
  private readonly file: StreamedObject;

  public constructor(path: string) {
    const { store, key } = placeOf(path);
    this.file = new StreamedObject(store, key, '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n');
  }

  public async add(suite: string, cases: TestCase[]): Promise<void> {
    const lines = cases.map(({ name, error }) => {
      const body = error ? `<${error.kind} message="${xml(error.message)}"/>` : '';
      return `<testcase classname="${xml(suite)}" name="${xml(name)}">${body}</testcase>\n`;
    });
    const count = (kind: string): number => cases.filter(({ error }) => error?.kind === kind).length;
    const counts = `tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}" skipped="${count('skipped')}"`;
    await this.file.write(`<testsuite name="${xml(suite)}" ${counts}>\n${lines.join('')}</testsuite>\n`);
  }

  public async close(): Promise<void> {
    await this.file.write('</testsuites>\n');
    await this.file.close();
  }
}

export function caseOfRow({ id: name, status, error, verdict }: CollectedRow): TestCase {
  if (error) return { name, error: { kind: status === 'skipped' ? 'skipped' : 'error', message: error.message } };
  return { name, error: verdict?.unmet && { kind: 'failure', message: describeRejection(verdict) } };
}

function xml(text: string): string {
  return escapeUTF8(text.replace(NOT_XML, '\ufffd')).replaceAll('\n', '&#10;');
}
