import { Lazy, Stage, Tokenization } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { UserError } from '../core/errors';
import { markAsSubject } from './private/guards';
import { accessUnder } from './private/iam-subject';
import { type Described, resourcesUnder, Subject } from './private/subject';
import { validationError } from './private/validation';

/**
 * Parts of the app as text for a prompt, as they stand at the end of synth: after Aspects and overrides.
 *
 * References appear as names and create no dependency, so a gate can read what it guards. This package's own resources
 * and the hashes of assets are left out, so the text changes only when its subject does.
 */
export class PromptText {
  /** The resources under these constructs, with the parameters, conditions and mappings that they read. */
  public static templateOf(...constructs: IConstruct[]): string {
    if (constructs.length === 0) throw new UserError('PromptText.templateOf has no subject; give it a construct');
    return textAtEndOfSynth(constructs, (subject) =>
      [...new Set(constructs.flatMap(resourcesUnder))].map((resource) => subject.describe(resource)),
    );
  }

  /** The policies and trust under a scope, including the roles that it uses and policies attached from outside it. */
  public static iamOf(scope: IConstruct): string {
    return textAtEndOfSynth([scope], (subject) => accessUnder(scope, subject));
  }

  private constructor() {}
}

function textAtEndOfSynth(constructs: IConstruct[], select: (subject: Subject) => Described[]): string {
  const text = Lazy.uncachedString({
    produce({ scope, preparing }) {
      const stage = Stage.of(scope) as Stage;
      const outside = constructs.find(({ node }) => !node.scopes.includes(stage));
      if (outside) {
        throw validationError(
          scope,
          `PromptText cannot read ${outside.node.path || 'the app'}, which is outside this stage and may not be final yet; move the completion into its stage`,
        );
      }
      if (preparing) return '';
      const subject = new Subject(stage);
      return subject.textOf(select(subject));
    },
  });
  markAsSubject(Tokenization.reverseString(text).tokens, (stage) =>
    select(new Subject(stage)).map(({ element }) => element),
  );
  return text;
}
