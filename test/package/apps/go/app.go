package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/jsii-runtime-go"
	chat "github.com/cdk-chat-completions/cdk-chat-completions-go/cdkchatcompletions"
)

// Schemas are JSON text, as Go's maps have no order.
const (
	schema = `{
		"type": "object",
		"properties": {"reason": {"type": "string"}, "breaks": {"type": "boolean"}, "area": {"type": "string"}},
		"additionalProperties": false
	}`
	nullable = `{"type": "object", "properties": {"team": {"enum": ["shop", null], "default": null}}}`
)

func main() {
	defer jsii.Close()
	app := awscdk.NewApp(nil)
	stack := awscdk.NewStack(app, jsii.String("Shop"), nil)
	change := awscdk.NewCfnParameter(stack, jsii.String("Change"), nil).ValueAsString()
	endpoint := chat.ModelEndpoint_OpenAi(&chat.OpenAiProps{
		ApiKey: awssecretsmanager.Secret_FromSecretNameV2(stack, jsii.String("Key"), jsii.String("openai")),
	})

	review := chat.NewChatCompletion(stack, jsii.String("Review"), &chat.ChatCompletionProps{
		Endpoint: endpoint,
		Properties: &map[string]any{
			"Model":       "gpt-4o-mini",
			"Temperature": 0,
			"Store":       false,
			"ExtraBody":   map[string]any{"Team_Name": "Shop"},
			"Messages":    []map[string]any{{"role": "user", "content": "Is this safe? " + *change}},
			"ResponseFormat": map[string]any{
				"type":        "json_schema",
				"json_schema": map[string]any{"name": "verdict", "schema": schema},
			},
		},
		Expect: &[]chat.Expectation{chat.Expectation_FieldEquals(jsii.String("breaks"), false)},
	})
	reason := review.Field(jsii.String("reason"))
	parameter := awsssm.NewStringParameter(stack, jsii.String("Reason"), &awsssm.StringParameterProps{StringValue: reason})

	subject := *chat.PromptText_TemplateOf(parameter) + *chat.PromptText_IamOf(stack)
	chat.NewChatCompletion(stack, jsii.String("Subject"), &chat.ChatCompletionProps{
		Endpoint: endpoint,
		Properties: &map[string]any{
			"Model":    "gpt-4o-mini",
			"Messages": []map[string]any{{"role": "user", "content": subject}},
		},
		WhenUnanswered: chat.Unanswered_KeepPrevious(jsii.String("None yet")),
	})

	chat.NewChatCompletion(stack, jsii.String("Typed"), &chat.ChatCompletionProps{
		Endpoint: endpoint,
		Properties: chat.ChatCompletionsProperties_Of(&chat.ChatProperties{
			Model:     jsii.String("gpt-4o-mini"),
			TopP:      jsii.Number(0),
			Logprobs:  jsii.Bool(false),
			LogitBias: &map[string]*float64{"50256": jsii.Number(-100)},
			Messages:  &[]*chat.ChatMessage{{Role: jsii.String("user"), Content: reason}},
			ResponseFormat: &chat.ResponseFormat{
				Type:       jsii.String("json_schema"),
				JsonSchema: &chat.NamedSchema{Name: jsii.String("team"), Schema: nullable},
			},
		}),
	})

	chat.NewChatCompletion(stack, jsii.String("File"), &chat.ChatCompletionProps{
		Endpoint:   endpoint,
		Properties: chat.ChatCompletionsProperties_FromFile(jsii.String("prompt.yaml")),
	})

	chat.NewCompletionJob(stack, jsii.String("Triage"), &chat.CompletionJobProps{
		Endpoint: endpoint,
		Properties: &map[string]any{
			"Model":     "gpt-4o-mini",
			"MaxTokens": 50,
			"Messages":  []map[string]any{{"role": "user", "content": "Classify: {{ body }}"}},
		},
		Dataset: chat.Dataset_FromAsset(jsii.String("tickets.csv"), nil),
		Budget:  chat.Budget_Usd(jsii.Number(1)),
	})

	app.Synth(nil)
}
