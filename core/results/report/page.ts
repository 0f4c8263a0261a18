import { hash } from 'node:crypto';
import { escapeUTF8 } from 'entities/escape';
import type { PreparedRun } from '../../storage/records/prepared';
import type { Summary } from '../../storage/records/summary';
import type { RunFiles } from '../../storage/run-files';
import { gatherReport, type ReportOptions } from './gather';

/** The code under browser/, which scripts/bundles.mts builds first. */
const { script, style }: { script: string; style: string } = require('../../../.cache/report-browser.json');

/** One HTML page about a run, which loads nothing else. */
export async function reportPage(
  run: RunFiles,
  prepared: PreparedRun,
  summary: Summary,
  options: ReportOptions,
): Promise<string> {
  const report = await gatherReport(run, prepared, summary, options);
  const heading = escapeUTF8(`${report.title}: ${report.status.replace('_', ' ')}`);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy()}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${heading}</title>
<link rel="icon" href="data:,">
<style>${style}</style>
</head>
<body>
<noscript><h1>${heading}</h1><p>${escapeUTF8(report.cause ?? '')} The rest of this report needs JavaScript.</p></noscript>
<script type="application/json" id="report">${JSON.stringify(report).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</body>
</html>
`;
}

/** Allows this page's own script and style, and nothing more. */
function policy(): string {
  return [
    "default-src 'none'",
    `script-src 'sha256-${hash('sha256', script, 'base64')}'`,
    `style-src 'sha256-${hash('sha256', style, 'base64')}'`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
}
