//! Our requests against the makers' own types, and OpenAI's Python SDK against our `/v1`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use ai_testkit::{HttpReply, MockServer};
use oriel::ai::{
    AssistantMessage, Content, Effort, Image, Message, ModelRequest, Provider, ToolCall,
    ToolChoice, ToolResult, ToolSpec,
};
use oriel::anthropic::{ANTHROPIC_URL, AnthropicProvider};
use oriel::openai::{OPENAI_URL, OpenAiProvider, ServerOptions};
use serde_json::{Value, json};

use crate::support::{ORIEL, Scene, finish, variable};

fn python(scene: &Scene, script: &str) -> Command {
    let mut command = scene.bare(&variable("ORIEL_TEST_PYTHON"));
    command.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(script));
    command
}

/// A conversation with a picture, calls, an error, and the reasoning of each API.
fn conversation(model: &str) -> ModelRequest {
    let mut reply = AssistantMessage::default();
    reply.text = "Looking.".into();
    reply.model = Some(format!("test/{model}"));
    reply.tool_calls.push(ToolCall::new("call_1", "look", json!({ "at": "a" })));
    let thinking = json!({ "type": "thinking", "thinking": "Hm", "signature": "s" });
    let reasoning =
        json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "s" });
    let said = json!({ "id": "msg_1", "status": "completed", "phase": "commentary" });
    reply.provider_data = Some(json!({
        "anthropic": [{ "opaque": thinking }, { "text": [8, {}] }, { "call": {} }],
        "responses": [{ "opaque": reasoning }, { "text": [8, said] }, { "call": { "id": "fc_1" } }],
    }));
    let result = Message::Tool(ToolResult::error(&reply.tool_calls[0], "No such thing"));
    let picture = Message::User(vec![
        Content::Image(Image::from_bytes(b"\x89PNG").unwrap()),
        Content::Text("This".into()),
    ]);

    let mut request = ModelRequest::new("Be brief.", "Hi");
    request.messages.extend([
        Message::assistant("Hello"),
        picture,
        Message::Assistant(reply),
        result,
    ]);
    let schema = json!({ "type": "object", "properties": { "at": { "type": "string" } } });
    request.tools.push(ToolSpec::new("look", "Looks.", schema));
    request
}

/// That conversation with each effort and tool choice, and with every other option.
fn variations(model: &str) -> Vec<ModelRequest> {
    let mut all = vec![ModelRequest::new("", "Hi")];
    for effort in [None].into_iter().chain(Effort::ALL.iter().copied().map(Some)) {
        for choice in [ToolChoice::Auto, ToolChoice::Required, ToolChoice::None] {
            let request = all.push_mut(conversation(model));
            request.effort = effort;
            request.tool_choice = choice;
        }
    }
    let request = all.push_mut(conversation(model).with_output::<Vec<String>>());
    request.max_output_tokens = Some(5000);
    request.tools[0].strict = true;
    request.sampling.single_call = true;
    request.sampling.strict_output = true;
    all
}

#[tokio::test]
#[ignore = "needs Python packages"]
async fn requests_fit_the_types_of_the_makers_sdks() {
    let options = |url| {
        let mut options = ServerOptions::new("test", url);
        options.api_key = Some("key".into());
        options
    };
    let gpt = ["gpt-6.2-sol", "gpt-5.4", "gpt-4.1"];
    let claude = ["claude-sonnet-5-5", "claude-sonnet-5", "claude-haiku-4-5"];
    let providers: [(_, Box<dyn Provider>, _); 3] = [
        ("chat", Box::new(OpenAiProvider::chat_completions(options(OPENAI_URL))), gpt),
        ("responses", Box::new(OpenAiProvider::responses(options(OPENAI_URL))), gpt),
        ("anthropic", Box::new(AnthropicProvider::new(options(ANTHROPIC_URL))), claude),
    ];
    let mut bodies = Vec::new();
    for (api, provider, names) in &providers {
        for name in names {
            let model = provider.model(name).await.unwrap();
            bodies.extend(variations(name).iter().map(|request| json!([api, model.body(request)])));
        }
    }
    // And the first request of a new user, with the real tools.
    let scene = Scene::new([]);
    for (api, service) in [("responses", "openai"), ("anthropic", "anthropic")] {
        scene.write(
            "../home/config.toml",
            format!("providers.{service} = {{ api_key = 'key', discover = false }}"),
        );
        let explained =
            finish(scene.bare(ORIEL).args(["explain", "--json", "Hi"]).spawn().unwrap());
        bodies.push(json!([
            api,
            serde_json::from_str::<Value>(&explained.stdout).unwrap()["request"]
        ]));
    }

    scene.write("bodies.json", json!(bodies).to_string());
    let ran = finish(python(&scene, "request_types.py").arg("bodies.json").spawn().unwrap());
    assert_eq!(ran.stdout.trim(), format!("{} requests fit", bodies.len()), "{ran:#?}");
}

#[test]
#[ignore = "needs Python packages"]
fn openais_sdk_works_against_both_apis() {
    // It calls a tool if it has one, and then repeats the result along with its own signature.
    let model = MockServer::from_fn(|request| {
        let body = request.json();
        let messages = body["messages"].as_array().cloned().unwrap_or_default();
        if let [.., reply, result] = messages.as_slice()
            && result["role"] == "tool"
        {
            let signature = &reply["reasoning_details"][0]["signature"];
            let pieces = [&result["content"], &json!(", "), signature];
            return HttpReply::deltas(
                pieces.map(|piece| json!({ "content": piece })),
                Some("stop"),
            );
        }
        if body["tools"].is_null() {
            return HttpReply::text(r#"{"city":"Oslo"}"#);
        }
        let call = json!({ "id": "c1", "function": { "name": "weather", "arguments": r#"{"city":"Oslo"}"# } });
        let thought =
            json!({ "reasoning": "Hm", "reasoning_details": [{ "signature": "signed" }] });
        HttpReply::deltas(
            [thought, json!({ "content": "Asking." }), json!({ "tool_calls": [call] })],
            Some("tool_calls"),
        )
    });
    let scene = Scene::with_server(model);
    let mut host = scene.command(&["serve", "--port", "0"]).spawn().unwrap();
    let mut lines = BufReader::new(host.stderr.take().unwrap()).lines().map(Result::unwrap);
    let hint = lines.find(|line| line.contains("OPENAI_API_KEY")).unwrap();
    let variables = hint.split(' ').filter_map(|word| word.split_once('='));

    let ran = finish(python(&scene, "openai_sdk.py").envs(variables).spawn().unwrap());
    host.kill().unwrap();
    host.wait().unwrap();
    assert_eq!((ran.status, ran.stdout.trim()), (Some(0), "both APIs work"), "{}", ran.stderr);
}
