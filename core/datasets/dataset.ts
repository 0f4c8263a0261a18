import type { AttachmentReader } from './attached-files';
import type { DatasetOptions, SpellOption } from './options';
import type { SourceFile } from './rows';

export interface Dataset extends DatasetOptions {
  readonly files: SourceFile[];
  readonly folder: boolean;
  readonly spellOption?: SpellOption;
  readonly readAttachment?: AttachmentReader;
  /** Set where paths are looked for only beside a local file, which for failed rows is not where they came from. */
  readonly lacksAttachmentRoot?: boolean;
}
