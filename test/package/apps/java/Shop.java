import io.github.cdkchatcompletions.*;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import software.amazon.awscdk.App;
import software.amazon.awscdk.CfnParameter;
import software.amazon.awscdk.Stack;
import software.amazon.awscdk.services.secretsmanager.Secret;
import software.amazon.awscdk.services.ssm.StringParameter;

public class Shop {
  public static void main(String[] args) {
    var app = new App();
    var stack = new Stack(app, "Shop");
    var change = new CfnParameter(stack, "Change").getValueAsString();
    var endpoint = ModelEndpoint.openAi(
        OpenAiProps.builder().apiKey(Secret.fromSecretNameV2(stack, "Key", "openai")).build());

    // Map.of has no order.
    var fields = new LinkedHashMap<String, Object>();
    fields.put("reason", Map.of("type", "string"));
    fields.put("breaks", Map.of("type", "boolean"));
    fields.put("area", Map.of("type", "string"));
    var schema = Map.of("type", "object", "properties", fields, "additionalProperties", false);
    var review = ChatCompletion.Builder.create(stack, "Review")
        .endpoint(endpoint)
        .properties(Map.of(
            "Model", "gpt-4o-mini",
            "Temperature", 0,
            "Store", false,
            "ExtraBody", Map.of("Team_Name", "Shop"),
            "Messages", List.of(Map.of("role", "user", "content", "Is this safe? " + change)),
            "ResponseFormat", Map.of("type", "json_schema", "json_schema", Map.of("name", "verdict", "schema", schema))))
        .expect(List.of(Expectation.fieldEquals("breaks", false)))
        .build();
    var parameter = StringParameter.Builder.create(stack, "Reason").stringValue(review.field("reason")).build();

    var subject = PromptText.templateOf(parameter) + PromptText.iamOf(stack);
    ChatCompletion.Builder.create(stack, "Subject")
        .endpoint(endpoint)
        .properties(Map.of("Model", "gpt-4o-mini", "Messages", List.of(Map.of("role", "user", "content", subject))))
        .whenUnanswered(Unanswered.keepPrevious("None yet"))
        .build();

    var nullable = """
        {"type": "object", "properties": {"team": {"enum": ["shop", null], "default": null}}}""";
    ChatCompletion.Builder.create(stack, "Typed")
        .endpoint(endpoint)
        .properties(ChatCompletionsProperties.of(ChatProperties.builder()
            .model("gpt-4o-mini")
            .topP(0)
            .logprobs(false)
            .logitBias(Map.of("50256", -100))
            .messages(List.of(ChatMessage.builder().role("user").content(review.field("reason")).build()))
            .responseFormat(ResponseFormat.builder()
                .type("json_schema")
                .jsonSchema(NamedSchema.builder().name("team").schema(nullable).build())
                .build())
            .build()))
        .build();

    ChatCompletion.Builder.create(stack, "File")
        .endpoint(endpoint)
        .properties(ChatCompletionsProperties.fromFile("prompt.yaml"))
        .build();

    CompletionJob.Builder.create(stack, "Triage")
        .endpoint(endpoint)
        .properties(Map.of(
            "Model", "gpt-4o-mini",
            "MaxTokens", 50,
            "Messages", List.of(Map.of("role", "user", "content", "Classify: {{ body }}"))))
        .dataset(Dataset.fromAsset("tickets.csv"))
        .budget(Budget.usd(1))
        .build();

    app.synth();
  }
}
