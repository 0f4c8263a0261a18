// Records and reports quote rows as examples, in a provider's words and in counts of values.

import { isObject, type JsonObject, mapValues, objectsIn, shorten } from '../../json';
import { MAX_ID } from '../../results/report/rows';

const REPORT_DATA = /(?<=<script type="application\/json" id="report">).*?(?=<\/script>)/s;
const REPORT_CAUSE = /(?<=<noscript><h1>[^<]*<\/h1><p>)[^<]*/;
/** Which row these come from is not recorded. */
const UNATTRIBUTED = { detail: undefined, retrying: undefined, throttling: undefined };
const VALUE_COUNTS = ['fields', 'classes', 'confusions'];

/** A summary, a lane's record or a report's data, with nothing of these rows in it. Its totals stay as they were. */
export function withoutQuotes(value: unknown, ids: ReadonlySet<string>): unknown {
  if (Array.isArray(value))
    return value
      .filter((item) => !(isObject(item) && ids.has(item.id as string)))
      .map((item) => withoutQuotes(item, ids));
  if (!isObject(value)) return value;
  return mapValues(value, (inner, name) => {
    if (Object.hasOwn(UNATTRIBUTED, name)) return name === 'detail' ? value.cause : undefined;
    // Its `fields` are the schema's names.
    if (name === 'savings') return inner;
    return VALUE_COUNTS.includes(name) && Array.isArray(inner) ? [] : withoutQuotes(inner, ids);
  });
}

/** The page draws only what its data holds. */
export function reportWithout(page: string, ids: ReadonlySet<string>): string {
  const shown = new Set([...ids].map((id) => shorten(id, MAX_ID)));
  const edited = page.replace(REPORT_DATA, (data) => {
    const report = withoutQuotes(JSON.parse(data), shown) as JsonObject;
    const rows = objectsIn(report.rows);
    for (const row of rows) row.values = undefined;
    const cause = report.showsText ? undefined : report.cause;
    // What all prompts begin with may come from a variable, and then every row is erased.
    return JSON.stringify({ ...report, cause, openings: rows.length > 0 ? report.openings : [] }).replaceAll(
      '<',
      '\\u003c',
    );
  });
  return edited.replace(REPORT_CAUSE, 'Rows of this run were forgotten.');
}
