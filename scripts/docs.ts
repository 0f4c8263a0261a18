// Rewrites the table of properties by endpoint from the code.
import { readFileSync, writeFileSync } from 'node:fs';
import { withSupportTable } from './endpoint-table';

const PAGE = 'docs/endpoints.md';
writeFileSync(PAGE, withSupportTable(readFileSync(PAGE, 'utf8')));
