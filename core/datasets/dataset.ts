import type { DatasetFormat } from './options';
import type { SourceFile } from './rows';

export interface Dataset {
  readonly files: SourceFile[];
  readonly folder: boolean;
  readonly format?: DatasetFormat;
}
