AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31

Parameters:
  Change:
    Type: String

Resources:
  Note:
    Type: Custom::ChatCompletion
    Properties:
      ServiceToken: !ImportValue chat-completions
      Model: gpt-4o-mini
      Temperature: 0
      Messages:
        - Role: user
          Content: !Sub "Write a release note for ${Change}"
      ResponseFormat:
        JsonSchema:
          Name: note
          Strict: true
          Schema:
            type: object
            properties:
              kind: { type: string, enum: [fix, feature] }
              risk: { type: integer, enum: [1, 2, 3] }
            required: [kind, risk]
            additionalProperties: false
      Expect:
        - { Field: risk, Max: 2 }
      Attributes: [Content, Field.kind, FinishReason, TotalTokens, ResultAddress]

  WhatsNew:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: nodejs24.x
      Handler: index.handler
      InlineCode: exports.handler = async () => process.env.KIND;
      Environment:
        Variables:
          KIND: !GetAtt Note.Field.kind

Outputs:
  Content:
    Value: !GetAtt Note.Content
  Kind:
    Value: !GetAtt Note.Field.kind
  Details:
    Value: !Sub "${Note.FinishReason} ${Note.TotalTokens} ${Note.ResultAddress}"
