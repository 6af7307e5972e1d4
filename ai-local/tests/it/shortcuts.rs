//! No way of saving time changes a reply.

use std::fs;
use std::path::PathBuf;

use ai_core::{Message, ModelRequest, Provider, ToolChoice};
use ai_local::{LocalOptions, LocalProvider};

use crate::tiny::Tiny;
use crate::{ask, paint_tool, request};

/// A request whose system prompt and example are long enough to be kept.
fn with_opening(text: &str) -> ModelRequest {
    let mut request = request(text, 48);
    request.system = "Answer in a few words, and be kind. ".repeat(3);
    request.messages.splice(..0, [Message::user("Say hello."), Message::assistant("Hello.")]);
    request.examples = 2;
    request
}

/// Each request gets a model of its own, as in a new process.
pub(crate) async fn assert_same_replies(options: &LocalOptions, name: &str) {
    let mut call = with_opening("Paint it.");
    (call.tools, call.tool_choice, call.max_output_tokens) =
        (vec![paint_tool()], ToolChoice::Required, Some(400));
    for request in [with_opening("Copy this: red fox, red hen, red fox, red ant, red fox."), call] {
        let mut replies = Vec::new();
        for shortcuts in [0b000, 0b001, 0b010, 0b100, 0b111] {
            let mut options = options.clone();
            options.shortcuts.batches = shortcuts & 1 != 0;
            options.shortcuts.drafts = shortcuts & 2 != 0;
            options.shortcuts.saved_prompts = shortcuts & 4 != 0;
            let reply =
                ask(&LocalProvider::new(options).model(name).await.unwrap(), &request).await;
            assert!(shortcuts != 0b111 || reply.usage.unwrap().cached_tokens > Some(31));
            let calls: Vec<_> =
                reply.message.tool_calls.into_iter().map(|call| call.arguments).collect();
            replies.push((reply.message.text, calls));
        }
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
    }
}

#[tokio::test]
async fn replies_are_the_same_with_each_shortcut_on_and_off() {
    let repeating =
        Tiny::build("llama", &[b"\n", b"r", b"e", b"d", b" ", b"f", b"o", b"x", b",", b" "]);
    for tiny in [Tiny::random(), Tiny::build("smollm3", &[]), repeating] {
        assert_same_replies(&tiny.options(), &tiny.name()).await;
    }
}

fn saved(tiny: &Tiny) -> Vec<PathBuf> {
    fs::read_dir(tiny.cached().join("prompts")).unwrap().map(|file| file.unwrap().path()).collect()
}

#[tokio::test]
async fn only_the_opening_is_kept_and_a_damaged_copy_is_read_again() {
    let (tiny, request) = (Tiny::random(), with_opening(&"A private matter. ".repeat(9)));
    let first = ask(&tiny.model().await, &request).await;
    let usage = ask(&tiny.model().await, &request).await.usage.unwrap();
    // The chat format adds 19 tokens to the request, and the line break before it is read with it.
    assert_eq!(usage.input_tokens - usage.cached_tokens.unwrap(), 18 * 9 + 20);

    let [path] = &saved(&tiny)[..] else { panic!("{:?}", saved(&tiny)) };
    let good = fs::read(path).unwrap();
    let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    for bad in [flipped(good.len() / 2), flipped(3), good[..good.len() - 9].to_vec(), Vec::new()] {
        fs::write(path, bad).unwrap();
        assert_eq!(ask(&tiny.model().await, &request).await.message, first.message);
        assert_eq!(fs::read(path).unwrap(), good);
    }
}

#[tokio::test]
async fn what_another_model_made_of_a_prompt_is_not_used() {
    let (tiny, request) = (Tiny::random(), with_opening("Hi"));
    ask(&tiny.model().await, &request).await;
    tiny.configure("rope_theta", 500.into());
    assert_eq!(ask(&tiny.model().await, &request).await.usage.unwrap().cached_tokens, Some(0));
}
