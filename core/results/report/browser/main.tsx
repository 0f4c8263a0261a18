import { render } from 'preact';
import type { Report } from '../data';
import { Errors, Expectations, Fields } from './findings';
import { Overview } from './overview';
import { Pace } from './pace';
import { RowTable } from './row-table';
import { Scores } from './scores';

const report: Report = JSON.parse(document.getElementById('report')?.textContent ?? '');

render(
  <main>
    <Overview {...report} />
    <Pace {...report} />
    <Errors {...report} />
    <Expectations {...report} />
    <Scores {...report} />
    <Fields {...report} />
    <RowTable {...report} />
    <footer>cdk-chat-completions · run {report.run}</footer>
  </main>,
  document.body,
);
