// What synth tells a pipeline action's function.

/** Where a deployed job is. */
export interface JobAddress {
  readonly stateMachine: string;
  readonly bucket: string;
  readonly root: string;
  /** Its name, where the state machine is a group's. */
  readonly job?: string;
}

/** The way to a job in another stack: a role to assume, which may read the parameter that holds the job's address. */
export interface CrossStackAccess {
  readonly role: string;
  readonly region: string;
  readonly parameter: string;
}

/** A file in an input artifact, or a folder if the path ends in a slash. */
export interface ArtifactFile {
  readonly artifact: string;
  readonly path: string;
}

/** In the function's environment, as `ACTION`. */
export interface ActionSpec {
  readonly job: JobAddress | CrossStackAccess;
  /** The asset that holds the action's `VariableTexts`. */
  readonly texts: { readonly bucket: string; readonly key: string };
  readonly files: Record<string, ArtifactFile>;
  readonly dataset?: ArtifactFile;
  /** What later actions read: whether the whole answer, and which of its fields. */
  readonly reads: { readonly content: boolean; readonly fields: string[] };
  /** Where waivers are: SSM parameters in the pipeline's account, each named by this prefix and a verdict's key. */
  readonly waivers: { readonly prefix: string; readonly region: string };
  readonly advisory?: boolean;
}

/** The output variables that need no declaring. */
export const OUTPUTS = { content: 'Content', status: 'Status', results: 'Results', link: 'Link' } as const;

/** A field's output variable. CodePipeline takes only letters, digits, `@`, `_` and `-` in a name. */
export function fieldVariable(path: string): string {
  const escaped = path.replace(/[^\w.]/g, (character) => `@${character.charCodeAt(0).toString(16)}@`);
  return `Field-${escaped.replaceAll('.', '-')}`;
}
