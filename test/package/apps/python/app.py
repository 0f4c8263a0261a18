import json

from aws_cdk import App, CfnParameter, Stack
from aws_cdk.aws_secretsmanager import Secret
from aws_cdk.aws_ssm import StringParameter
from cdk_chat_completions import (
    Budget,
    ChatCompletion,
    ChatCompletionsProperties,
    ChatMessage,
    CompletionJob,
    Dataset,
    Expectation,
    ModelEndpoint,
    NamedSchema,
    PromptText,
    ResponseFormat,
    Unanswered,
)

app = App()
stack = Stack(app, "Shop")
change = CfnParameter(stack, "Change").value_as_string
endpoint = ModelEndpoint.open_ai(api_key=Secret.from_secret_name_v2(stack, "Key", "openai"))

schema = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "breaks": {"type": "boolean"}, "area": {"type": "string"}},
    "additionalProperties": False,
}
review = ChatCompletion(
    stack,
    "Review",
    endpoint=endpoint,
    properties={
        "Model": "gpt-4o-mini",
        "Temperature": 0,
        "Store": False,
        "ExtraBody": {"Team_Name": "Shop"},
        "Messages": [{"role": "user", "content": f"Is this safe? {change}"}],
        "ResponseFormat": {"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}},
    },
    expect=[Expectation.field_equals("breaks", False)],
)
parameter = StringParameter(stack, "Reason", string_value=review.field("reason"))

ChatCompletion(
    stack,
    "Subject",
    endpoint=endpoint,
    properties={
        "Model": "gpt-4o-mini",
        "Messages": [{"role": "user", "content": PromptText.template_of(parameter) + PromptText.iam_of(stack)}],
    },
    when_unanswered=Unanswered.keep_previous("None yet"),
)

nullable = json.dumps({"type": "object", "properties": {"team": {"enum": ["shop", None], "default": None}}})
ChatCompletion(
    stack,
    "Typed",
    endpoint=endpoint,
    properties=ChatCompletionsProperties.of(
        model="gpt-4o-mini",
        top_p=0,
        logprobs=False,
        logit_bias={"50256": -100},
        messages=[ChatMessage(role="user", content=review.field("reason"))],
        response_format=ResponseFormat(type="json_schema", json_schema=NamedSchema(name="team", schema=nullable)),
    ),
)

ChatCompletion(stack, "File", endpoint=endpoint, properties=ChatCompletionsProperties.from_file("prompt.yaml"))

CompletionJob(
    stack,
    "Triage",
    endpoint=endpoint,
    properties={
        "Model": "gpt-4o-mini",
        "MaxTokens": 50,
        "Messages": [{"role": "user", "content": "Classify: {{ body }}"}],
    },
    dataset=Dataset.from_asset("tickets.csv"),
    budget=Budget.usd(1),
)

app.synth()
