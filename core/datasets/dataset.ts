import type { DatasetFormat } from './formats';
import type { SourceFile } from './rows';

export interface Dataset {
  readonly files: SourceFile[];
  readonly folder: boolean;
  readonly format?: DatasetFormat;
}
