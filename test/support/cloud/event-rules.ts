import { like } from './iam';

const OPERATORS = {
  prefix: (wanted, value) => typeof value === 'string' && value.startsWith(wanted),
  suffix: (wanted, value) => typeof value === 'string' && value.endsWith(wanted),
  wildcard: (wanted, value) => typeof value === 'string' && like(wanted, value),
  exists: (wanted, value) => String(wanted) === String(value !== undefined),
  'anything-but': (wanted, value) => value !== undefined && !matches([wanted].flat(), value),
};

/** Whether an event fits a rule's pattern. */
export function matches(pattern, value) {
  if (!Array.isArray(pattern)) {
    return Object.entries<any>(pattern).every(([key, inner]) =>
      key === '$or' ? inner.some((each) => matches(each, value)) : matches(inner, value?.[key]),
    );
  }
  return pattern.some((wanted) =>
    [value].flat().some((each) => {
      if (typeof wanted !== 'object') return each !== undefined && String(each) === wanted;
      const [[operator, argument]] = Object.entries(wanted);
      return OPERATORS[operator](argument, each);
    }),
  );
}

/** What a rule's target is given for an event. */
export function targetInput({ Input, InputPath = '$', InputTransformer }, event) {
  const at = (path) =>
    path
      .split(/[.[\]]+/)
      .filter(Boolean)
      .slice(1)
      .reduce((parent, step) => parent?.[step], event);
  if (!InputTransformer) return Input ? JSON.parse(Input) : at(InputPath);
  const { InputPathsMap = {}, InputTemplate } = InputTransformer;
  const fill = (text, write) =>
    text.replace(/<([\w.-]+)>/g, (whole, name) => {
      if (name.startsWith('aws.events.event')) return write(event);
      return name in InputPathsMap ? write(at(InputPathsMap[name]) ?? '') : whole;
    });
  // Inside quotes, EventBridge puts a value in as it is, with no escaping.
  const filled = InputTemplate.split(/("(?:[^"\\]|\\.)*")/).map((part, index) =>
    fill(part, index % 2 ? String : JSON.stringify),
  );
  return JSON.parse(filled.join(''));
}
