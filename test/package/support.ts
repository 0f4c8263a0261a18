import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Template } from 'aws-cdk-lib/assertions';
import { name, version } from '../../package.json';
import { succeed } from '../independent/support/processes';
import { promptOf } from '../support/batch';
import { cli, ROOT } from '../support/cli';
import { says, startFakeModel } from '../support/fake-model';
import { scratchFolder } from '../support/scratch';

export const PACKAGES = join(ROOT, 'packages');
export const TARBALL = join(PACKAGES, 'js', `${name}@${version}.jsii.tgz`);
export const INSTALL = 'npm install --no-audit --no-fund';

/** Runs a shell command in a folder, and returns its output. */
export const shellIn = (folder) => (command) => succeed('sh', ['-c', `cd '${folder}' && ${command}`]);

/** Copies the app in one language, and the files that all of them read. */
export function copyApp(language, folder) {
  cpSync(join(__dirname, 'apps', language), folder, { recursive: true });
  for (const file of ['prompt.yaml', 'tickets.csv']) cpSync(join(__dirname, 'apps', file), join(folder, file));
}

/** Every language's app declares the same stack. These tests run what it has synthesized into `folder`/cdk.out. */
export function describeShop(folder) {
  const assembly = join(folder, 'cdk.out');
  let result;
  let requests;
  const bodyOf = (prompt) => requests.find((request) => promptOf(request) === prompt)?.body;
  const schemaOf = (prompt) => bodyOf(prompt).response_format.json_schema.schema;

  describe('the stack', () => {
    beforeAll(async () => {
      const model = await startFakeModel();
      model.reply(says(JSON.stringify({ reason: 'Adds a column', breaks: false, area: 'db' })));
      const flags = ['--app', assembly, '--base-url', model.baseUrl, '--state', scratchFolder()];
      result = await cli(['run', ...flags, '--set', 'Change=ALTER "é"'], { cwd: folder });
      requests = model.requests;
      model.close();
    });

    test('runs its completions and its job', () => {
      expect(result).toMatchObject({ status: 0 });
      expect(bodyOf('Classify: Cannot pay')).toMatchObject({ max_tokens: 50 });
    });

    test('keeps zero, false, nested maps and a deploy-time value', () => {
      expect(bodyOf('Is this safe? ALTER "é"')).toMatchObject({
        temperature: 0,
        store: false,
        Team_Name: 'Shop',
        response_format: { json_schema: { schema: { additionalProperties: false } } },
      });
    });

    test("keeps the order of a schema's keys", () => {
      expect(Object.keys(schemaOf('Is this safe? ALTER "é"').properties)).toEqual(['reason', 'breaks', 'area']);
    });

    test("keeps a typed struct, with another answer's field and a schema that holds a null", () => {
      expect(bodyOf('Adds a column')).toMatchObject({ top_p: 0, logprobs: false, logit_bias: { 50256: -100 } });
      expect(schemaOf('Adds a column').properties).toEqual({ team: { enum: ['shop', null], default: null } });
    });

    test("keeps the order and the nulls of a file's schema", () => {
      expect(Object.entries(schemaOf('Who owns it?').properties)).toEqual([
        ['why', { type: 'string' }],
        ['team', { enum: ['shop', null], default: null }],
        ['also', { type: 'string' }],
      ]);
    });

    test('gives a resource as text, with a name for its reference', () => {
      expect(requests.map(promptOf)).toContainEqual(
        expect.stringMatching(/"Name":"Shop\/Reason".*"Value":"\$\{Shop\/Review\.FieldReason\w+\}"/),
      );
    });

    test('hands a field to another resource, and has a state machine for the job', () => {
      const template = Template.fromString(readFileSync(join(assembly, 'Shop.template.json'), 'utf8'));
      const [parameter] = Object.values(template.findResources('AWS::SSM::Parameter'));
      expect(parameter.Properties.Value).toEqual({
        'Fn::GetAtt': [expect.stringMatching(/^Review/), expect.any(String)],
      });
      template.resourceCountIs('AWS::StepFunctions::StateMachine', 1);
    });
  });
}
