import { randomUUID } from 'node:crypto';
import { AwsError } from './aws-error';
import { matches, targetInput } from './event-rules';
import { arn } from './fake-aws';
import { trusts } from './iam';

/** Events give their time to the second. */
const now = () => new Date().toISOString().replace(/\.\d+/, '');

/** Our own EventBridge, Scheduler, SSM, STS and DescribeStacks, over the resources that a Cloud has deployed. */
export class FakeServices {
  readonly events: any[] = [];
  /** What topics took, and what queues took. */
  readonly messages: any[];
  readonly queued: any[];
  readonly parameters = new Map<string, string>();
  private sequencer = 0;

  constructor(private readonly cloud) {
    ({ published: this.messages, queued: this.queued } = cloud.messaging);
    const parameterArn = (name, caller) => arn('ssm', `parameter/${name.replace(/^\//, '')}`, caller);
    Object.assign(cloud.aws.operations, {
      PutEvents: ({ Entries }, caller) => {
        for (const { Source: source, DetailType, Resources: resources, Detail } of Entries) {
          caller.demand('events:PutEvents', arn('events', 'event-bus/default', caller), {
            'events:source': [source],
            'events:detail-type': [DetailType],
          });
          this.emit({ source, 'detail-type': DetailType, resources, detail: JSON.parse(Detail) });
        }
        return { FailedEntryCount: 0 };
      },
      PutParameter: ({ Name, Value }, caller) => {
        caller.demand('ssm:PutParameter', parameterArn(Name, caller));
        if (Value.length > 8192) throw new AwsError(400, 'ValidationException', 'The value is too long');
        this.parameters.set(Name, Value);
      },
      GetParameter: ({ Name }, caller) => {
        caller.demand('ssm:GetParameter', parameterArn(Name, caller));
        const Value =
          this.parameters.get(Name) ??
          cloud.resources('AWS::SSM::Parameter').find(({ ref }) => ref === Name)?.properties.Value;
        if (Value === undefined) throw new AwsError(400, 'ParameterNotFound');
        return { Parameter: { Name, Value } };
      },
      AssumeRole: ({ RoleArn }, caller) => {
        caller.demand('sts:AssumeRole', RoleArn);
        const role = cloud.resources('AWS::IAM::Role').find((each) => each.arn === RoleArn);
        if (!role || !trusts(role.properties.AssumeRolePolicyDocument, caller)) throw new AwsError(403, 'AccessDenied');
        return `<Credentials><AccessKeyId>${role.ref}</AccessKeyId><SecretAccessKey>lent</SecretAccessKey><SessionToken>lent</SessionToken></Credentials>`;
      },
      ListStackResources: ({ StackName }, caller) => {
        const name = StackName.split('/')[1] ?? StackName;
        caller.demand('cloudformation:ListStackResources', cloud.stackId(name));
        const members = [...cloud.stacks.get(name).values()].map(
          ({ id, ref, type }) =>
            `<member><LogicalResourceId>${id}</LogicalResourceId><PhysicalResourceId>${ref}</PhysicalResourceId><ResourceType>${type}</ResourceType></member>`,
        );
        return `<StackResourceSummaries>${members.join('')}</StackResourceSummaries>`;
      },
      DescribeStacks: ({ StackName }, caller) => {
        const name = StackName.split('/')[1] ?? StackName;
        if (!cloud.stacks.has(name))
          throw new AwsError(400, 'ValidationError', `Stack with id ${StackName} does not exist`);
        caller.demand('cloudformation:DescribeStacks', cloud.stackId(name));
        const { status, outputs = {} } = cloud.descriptions.get(name);
        const members = Object.entries(outputs).map(
          ([key, value]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
        );
        return `<Stacks><member><StackStatus>${status}</StackStatus><Outputs>${members.join('')}</Outputs></member></Stacks>`;
      },
    });
    cloud.states.onStatusChange = ({ executionArn, stateMachineArn, status, input }) =>
      this.emit({
        source: 'aws.states',
        'detail-type': 'Step Functions Execution Status Change',
        detail: { executionArn, stateMachineArn, status, input: JSON.stringify(input) },
      });
  }

  /** Sends an event to the enabled rules that match it, and notes which did. */
  emit(fields) {
    const event = { version: '0', id: randomUUID(), time: now(), ...fields };
    const rules = this.enabled('AWS::Events::Rule').filter(
      ({ properties }) => properties.EventPattern && matches(properties.EventPattern, event),
    );
    this.events.push({ ...event, rules: rules.map(({ id }) => id) });
    for (const target of rules.flatMap(({ properties }) => properties.Targets ?? [])) {
      if (target.Arn.includes(':stateMachine:')) this.startAs(target.RoleArn, target.Arn, targetInput(target, event));
    }
    return event;
  }

  /** Puts an object and returns the event that S3 then sends. */
  upload(bucket, key, body, versionId?) {
    const object = {
      key,
      etag: this.cloud.aws.s3.put(`${bucket}/${key}`, body).replaceAll('"', ''),
      sequencer: String(++this.sequencer),
      'version-id': versionId,
    };
    this.cloud.aws.s3.versions.set(versionId, this.cloud.aws.s3.objects.get(`${bucket}/${key}`));
    return this.emit({
      source: 'aws.s3',
      'detail-type': 'Object Created',
      detail: { bucket: { name: bucket }, object },
    });
  }

  /** Fires every enabled schedule as for this time. */
  tick(time) {
    for (const { Arn, RoleArn, Input } of this.enabled('AWS::Scheduler::Schedule').map(
      ({ properties }) => properties.Target,
    )) {
      this.startAs(RoleArn, Arn, JSON.parse(Input.replace('<aws.scheduler.scheduled-time>', time)));
    }
    return this.cloud.states.idle();
  }

  /** Fires every enabled rule that runs on a rate. */
  async fireRateRules() {
    for (const { properties } of this.enabled('AWS::Events::Rule')) {
      for (const target of properties.ScheduleExpression ? properties.Targets : [])
        await this.cloud.invoke(target.Arn, targetInput(target, { source: 'aws.events', time: now() }));
    }
  }

  private enabled(type) {
    return this.cloud.resources(type).filter(({ properties }) => properties.State === 'ENABLED');
  }

  private startAs(roleArn, stateMachineArn, input) {
    this.cloud.aws.caller(roleArn.split('/').at(-1)).demand('states:StartExecution', stateMachineArn);
    this.cloud.states.start(stateMachineArn, input);
  }
}
