const OPERATOR = /^(?:(ForAllValues|ForAnyValue):)?((?:String|Arn)(?:Like|Equals)|Null)(IfExists)?$/;
const list = (value) => [value ?? []].flat();

export function like(pattern, text) {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`, 's').test(text);
}

function conditionsHold(conditions = {}, context) {
  return Object.entries<any>(conditions).every(([operator, tests]) =>
    Object.entries(tests).every(([key, patterns]) => {
      const [, set, test, ifExists] = OPERATOR.exec(operator) ?? [];
      if (!test) throw new Error(`Cannot evaluate ${operator}`);
      if (test === 'Null') return String(context[key] === undefined) === patterns;
      if (context[key] === undefined) return Boolean(ifExists) || set === 'ForAllValues';
      // A key that can hold several values needs a set operator, even when it holds one.
      if (!set && Array.isArray(context[key])) return false;
      const fits = (value) =>
        list(patterns).some((pattern) => (test === 'StringEquals' ? pattern === value : like(pattern, value)));
      return set === 'ForAllValues' ? list(context[key]).every(fits) : list(context[key]).some(fits);
    }),
  );
}

/** Evaluates identity statements as IAM does: nothing is allowed unless one of them allows it. */
export function allows(statements, action, resource, context = {}) {
  const matching = statements.filter(
    (statement) =>
      list(statement.Action).some((pattern) => like(pattern, action)) &&
      list(statement.Resource).some((pattern) => like(pattern, resource)) &&
      conditionsHold(statement.Condition, context),
  );
  return matching.length > 0 && matching.every((statement) => statement.Effect === 'Allow');
}

/** Whether a role's trust policy names the caller or its account, under conditions that hold. */
export function trusts({ Statement }, { account, role }) {
  const own = `arn:aws:iam::${account}:role/${role}`;
  return Statement.some(
    ({ Principal, Condition }) =>
      list(Principal.AWS).some((each) => each === own || each === `arn:aws:iam::${account}:root`) &&
      conditionsHold(Condition, { 'aws:PrincipalArn': own }),
  );
}
