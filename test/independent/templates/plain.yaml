AWSTemplateFormatVersion: "2010-09-09"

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
      Messages: [{ role: user, content: !Sub "Write a release note for ${Change}" }]

Outputs:
  Content:
    Value: !GetAtt Note.Content
  Kind:
    Value: !GetAtt Note.Field.kind
  Details:
    Value: !Sub "${Note.FinishReason} ${Note.TotalTokens} ${Note.ResultAddress}"
