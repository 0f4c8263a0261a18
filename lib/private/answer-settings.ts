import type * as iam from 'aws-cdk-lib/aws-iam';
import type { IConstruct } from 'constructs';
import {
  type AnswerSettings,
  checkFallback,
  type FallbackSpec,
  type SavingsSpec,
} from '../../core/contracts/answer-settings';
import { MAX_REPAIRS } from '../../core/contracts/repairs';
import { SLOT } from '../../core/contracts/slots';
import { PLACEHOLDER } from '../../core/contracts/templates';
import { UserError } from '../../core/errors';
import type { JsonObject } from '../../core/json';
import { checkEndpoint } from '../../core/providers/endpoints/check-endpoint';
import { droppedDefault } from '../../core/request/dropped-default';
import type { Fallback } from '../fallback';
import type { ModelEndpoint } from '../model-endpoint';
import type { Savings } from '../savings';
import { checkFiles, type Declaration } from './declaration';
import { priceSpecOf } from './price';
import type { Slots } from './slots';
import { wholeNumberInRange } from './validation';

interface AnswerProps extends Omit<AnswerSettings, 'fallbacks'> {
  readonly endpoint: ModelEndpoint;
  readonly properties: JsonObject;
  readonly fallbacks?: Fallback[];
}

interface Context {
  readonly slots: Slots;
  readonly declaration: Declaration;
  readonly caller: iam.IGrantable;
}

/** Checks the repairs and fallbacks, and allows `caller` to call each fallback. */
export function answerSettingsOf(
  scope: IConstruct,
  props: AnswerProps,
  context: Context,
  deferred: RegExp = SLOT,
): AnswerSettings {
  const { slots, declaration } = context;
  const fallbacks = (props.fallbacks ?? []).map((fallback, index): FallbackSpec => {
    const spec = otherModelSpecOf(scope, props, context, fallback, (prop) => `fallbacks[${index}].${prop}`);
    checkFallback(declaration.endpoint, spec, declaration.request, deferred);
    return spec;
  });
  return {
    repairs: slots.extract(wholeNumberInRange('repairs', props.repairs, 0, MAX_REPAIRS)),
    acceptTruncated: props.acceptTruncated,
    fallbacks: fallbacks.length > 0 ? fallbacks : undefined,
  };
}

/** Allows `caller` to call the cheaper model. `checkSavings` checks the result against the rest of the job. */
export function savingsSpecOf(
  scope: IConstruct,
  props: AnswerProps & { readonly savings?: Savings },
  context: Context,
): SavingsSpec | undefined {
  if (!props.savings) return undefined;
  const { agreement, pack, cheaperModel: model, cheaperEndpoint: endpoint, cheaperPrice: price } = props.savings;
  if (model === undefined && !endpoint && !price) return { agreement, pack };
  const nameOf = (prop: string): string => `savings.cheaper${prop.replace(/./, (first) => first.toUpperCase())}`;
  return {
    agreement,
    pack,
    cheaper: otherModelSpecOf(scope, props, context, { model: model ?? '', endpoint, price }, nameOf),
  };
}

function otherModelSpecOf(
  scope: IConstruct,
  props: AnswerProps,
  { slots, declaration, caller }: Context,
  { model, endpoint, price }: Fallback,
  nameOf: (prop: keyof Fallback) => string,
): FallbackSpec {
  if (!model || PLACEHOLDER.test(model))
    throw new UserError(`${nameOf('model')} is empty or a template; give a model's name`);
  const spec = slots.extract({
    model,
    endpoint: endpoint?._spec(scope),
    price: price && priceSpecOf(price, nameOf('price')),
  });
  if (spec.endpoint) checkEndpoint(spec.endpoint, SLOT);
  if (spec.endpoint) checkFiles(spec.endpoint, declaration.request);
  const dropped = droppedDefault(
    slots.extract(endpoint?._defaults),
    slots.extract(props.properties),
    declaration.request,
  );
  if (dropped) {
    throw new UserError(
      `${nameOf('endpoint')} has a default for ${dropped}, but another model gets the first choice's request; set ${dropped} in properties, or remove that default`,
    );
  }
  (endpoint ?? props.endpoint).grantInvoke(caller, model);
  return spec;
}
