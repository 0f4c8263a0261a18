// Rewrites the parts of the manual that come from the code.
import { readFileSync, writeFileSync } from 'node:fs';
import { commandReference } from './command-reference';
import { withSupportTable } from './endpoint-table';

const ENDPOINTS = 'docs/endpoints.md';
writeFileSync(ENDPOINTS, withSupportTable(readFileSync(ENDPOINTS, 'utf8')));
writeFileSync('docs/commands.md', commandReference());
