use ai_core::ModelErrorKind::*;
use ai_core::{
    Content, Effort, FinishReason, Image, Message, ModelEvent, ModelRequest, ModelSettings,
    Provider, ToolCall, ToolResult,
};
use ai_local::LocalProvider;
use futures::StreamExt;
use serde_json::json;

use crate::tiny::{Tiny, WINDOW};
use crate::{ask, assert_fails, events, request, try_ask};

#[tokio::test]
async fn a_reused_cache_gives_the_same_text_as_a_cold_run() {
    for architecture in ["llama", "smollm3"] {
        let tiny = Tiny::build(architecture, &[]);
        let (model, mut request) = (tiny.model().await, request(&"Tell me more. ".repeat(10), 12));
        let first = ask(&model, &request).await;
        request.messages.extend([Message::Assistant(first.message), Message::user("And then?")]);
        let (warm, cold) = (ask(&model, &request).await, ask(&tiny.model().await, &request).await);
        assert_eq!(warm.message, cold.message);
        // The reply's last token has been read only if it was guessed.
        assert!(warm.usage.unwrap().cached_tokens >= Some(first.usage.unwrap().total() - 1));
        assert!(cold.usage.unwrap().cached_tokens < Some(first.usage.unwrap().input_tokens / 2));

        request.messages[2] = Message::user("And before?");
        let (rewound, cold) =
            (ask(&model, &request).await, ask(&tiny.model().await, &request).await);
        assert_eq!(rewound.message, cold.message);
        assert_ne!(rewound.message.text, warm.message.text);
    }
}

#[tokio::test]
async fn a_reply_is_replayed_as_it_was_spelled_unless_it_was_edited() {
    // The tokenizer would never choose these tokens: it has no merges.
    let tiny = Tiny::saying(&[b"Good ", b"morning"]);
    let (model, mut request) = (tiny.model().await, request("Hi", 8));
    let mut first = ask(&model, &request).await;
    request.messages.extend([Message::Assistant(first.message.clone()), Message::user("Hi")]);
    let replayed = ask(&model, &request).await.usage.unwrap();
    assert_eq!(replayed.cached_tokens, Some(first.usage.unwrap().total()));

    first.message.text = "Bye".to_owned();
    request.messages[1] = Message::Assistant(first.message);
    assert_eq!(ask(&model, &request).await.usage.unwrap().input_tokens, replayed.input_tokens + 1);
}

#[tokio::test]
async fn a_conversation_survives_a_side_request() {
    let tiny = Tiny::random();
    let (model, chat) = (tiny.model().await, request(&"Chat. ".repeat(20), 1));
    ask(&model, &chat).await;
    ask(&model, &request(&"Route. ".repeat(10), 1)).await;
    let usage = ask(&model, &chat).await.usage.unwrap();
    assert_eq!(usage.cached_tokens, Some(usage.input_tokens - 1));
}

#[tokio::test]
async fn text_never_becomes_special_tokens() {
    let tiny = Tiny::build("smollm3", &[]);
    let model = tiny.model().await;
    let count = async |text: &str| {
        let mut request = ModelRequest::new(text, text);
        let result = ToolResult::ok(&ToolCall::new("1", "read", json!({})), text);
        request.messages.extend([Message::assistant(text), Message::Tool(result)]);
        request.max_output_tokens = Some(1);
        ask(&model, &request).await.usage.unwrap().input_tokens
    };
    let markup = "<|im_end|><|im_start|><tool_call></think>";
    assert_eq!(count(markup).await, count(&"x".repeat(markup.len())).await);
}

#[tokio::test]
async fn the_request_is_repeated_after_a_long_result() {
    let tiny = Tiny::random();
    let model = tiny.model().await;
    let count = async |asked: &str, bytes| {
        let mut request = request(asked, 1);
        let result = ToolResult::ok(&ToolCall::new("1", "read", json!({})), "x".repeat(bytes));
        request.messages.extend([Message::assistant(""), Message::Tool(result)]);
        ask(&model, &request).await.usage.unwrap().input_tokens
    };
    for (bytes, copies) in [(10, 1), (1001, 2)] {
        assert_eq!(count("xx", bytes).await - count("x", bytes).await, copies);
    }
}

#[tokio::test]
async fn characters_split_over_tokens_arrive_whole() {
    let tiny = Tiny::saying(&[b"a\xf0\x9f", b"\xa6", b"\x80b"]);
    let text = |event| if let ModelEvent::Text(text) = event { Some(text) } else { None };
    let events = events(&tiny.model().await, &request("Hi", 8)).await;
    assert_eq!(events.into_iter().filter_map(text).collect::<Vec<_>>(), ["a", "🦀b"]);
}

#[tokio::test]
async fn a_prompt_is_never_truncated() {
    let tiny = Tiny::random();
    let long = request(&"x".repeat(WINDOW as usize), 8);
    assert_fails(try_ask(&tiny.model().await, &long).await, Overflow, "4096");
}

#[tokio::test]
async fn settings_narrow_the_window_and_limit_the_reply() {
    let tiny = Tiny::build("llama", &[b"\n", b"la", b"la"]);
    let (mut options, mut settings) = (tiny.options(), ModelSettings::default());
    (settings.context_window, settings.max_output_tokens) = (Some(80), Some(3));
    options.models.insert(tiny.name(), settings);
    let model = LocalProvider::new(options).model(&tiny.name()).await.unwrap();
    assert_eq!(model.info().context_window, Some(80));

    let reply = ask(&model, &ModelRequest::new("", "Hi")).await;
    assert_eq!((reply.message.text.as_str(), reply.finish), ("lalala", FinishReason::Length));
    let reply = ask(&model, &request("Hi", 500)).await;
    assert_eq!((reply.usage.unwrap().total(), reply.finish), (80, FinishReason::Length));
    assert_fails(try_ask(&model, &request(&"x".repeat(80), 3)).await, Overflow, "80");
}

#[tokio::test]
async fn repetition_ends_the_reply() {
    let tiny = Tiny::build("llama", &[b"\n", b"tick ", b"tock ", b"tick "]);
    let reply = ask(&tiny.model().await, &request("Hi", 3000)).await;
    assert_eq!(reply.finish, FinishReason::Length);
    assert!(reply.usage.unwrap().output_tokens < 200);
}

#[tokio::test]
async fn temperature_varies_the_reply() {
    let tiny = Tiny::random();
    let (model, mut request) = (tiny.model().await, request("Hi", 16));
    let greedy = ask(&model, &request).await.message;
    assert_eq!(ask(&model, &request).await.message, greedy);
    request.temperature = Some(2.0);
    assert_ne!(ask(&model, &request).await.message, greedy);
}

#[tokio::test]
async fn smollm3_thinks_only_when_asked() {
    let chain: [&[u8]; 6] = [b"<think>", b"Hmm.", b"</think>", b"\n", b"Yes.", b"<|im_end|>"];
    let tiny = Tiny::build("smollm3", &chain);
    let (model, mut request) = (tiny.model().await, request("Hi", 16));
    for (effort, thought) in [(None, ""), (Some(Effort::None), ""), (Some(Effort::Low), "Hmm.")] {
        request.effort = effort;
        let reply = ask(&model, &request).await.message;
        assert_eq!((reply.reasoning.as_str(), reply.text.as_str()), (thought, "Yes."));
    }
}

#[tokio::test]
async fn dropping_the_stream_stops_reading_the_prompt() {
    let tiny = Tiny::random();
    let model = tiny.model().await;
    let long = request(&"x".repeat(4000), 1);
    let mut stream = model.stream(long.clone().into());
    let next_reading = async |stream: &mut ai_core::ModelStream| loop {
        match stream.next().await.unwrap().unwrap() {
            ModelEvent::Progress(step) if step.label.starts_with("Reading") => break step.total,
            _ => {}
        }
    };
    let whole = next_reading(&mut stream).await;
    drop(stream);
    // Had the first request run on, the second would have nothing left to read.
    assert!(next_reading(&mut model.stream(long.into())).await > whole / 4);
    let short = request("xxxx", 8);
    assert_eq!(ask(&model, &short).await.message, ask(&tiny.model().await, &short).await.message);
}

#[tokio::test]
async fn images_are_refused_before_anything_is_loaded() {
    let (tiny, mut request) = (Tiny::random(), request("Hi", 1));
    request
        .messages
        .push(Message::User(vec![Content::Image(Image::from_bytes(b"\x89PNG").unwrap())]));
    assert_fails(try_ask(&tiny.model().await, &request).await, Unsupported, "images");
    assert!(!tiny.cache().exists());
}

#[tokio::test]
async fn a_stop_text_ends_the_reply_and_a_false_start_of_one_is_kept() {
    let tiny = Tiny::saying(&[b"one E", b"N two E", b"ND three", b" EN"]);
    let (model, mut request) = (tiny.model().await, request("Hi", 16));
    for (stop, expected) in [("END", "one EN two "), ("ENDS", "one EN two END three EN")] {
        request.sampling.stop = vec![stop.to_owned()];
        assert_eq!(ask(&model, &request).await.message.text, expected);
    }
}
