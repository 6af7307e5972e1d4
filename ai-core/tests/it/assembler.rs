use ai_core::{FinishReason, ModelErrorKind, ModelEvent, ModelRequest, ReplyAssembler, ToolSpec};
use serde_json::{Value, json};

const CALL: &str = r#"{"name": "read", "arguments": {"path": "a"}}"#;

/// The reasoning, the text, and each call's arguments or malformed text.
type Assembled = Result<(String, String, Vec<Value>), ModelErrorKind>;

fn assemble(pieces: &[&str], reason: FinishReason) -> Assembled {
    let mut request = ModelRequest::default();
    request.tools.push(ToolSpec::new("read", "", json!({})));
    let (mut assembler, mut events) = (ReplyAssembler::new(&request), Vec::new());
    pieces.iter().for_each(|piece| assembler.text(piece, &mut events));
    assembler.finish(reason, &mut events).map_err(|error| error.kind())?;
    let (mut reasoning, mut text, mut calls) = (String::new(), String::new(), Vec::new());
    for event in events {
        match event {
            ModelEvent::Reasoning(piece) => reasoning += &piece,
            ModelEvent::Text(piece) => text += &piece,
            ModelEvent::ToolCall(call) => {
                calls.push(call.malformed.map_or(call.arguments.into(), Value::from))
            }
            _ => {}
        }
    }
    Ok((reasoning, text, calls))
}

/// Checks the whole reply, every cut in two, and one character at a time.
#[track_caller]
fn check(reply: &str, reasoning: &str, text: &str, calls: &[Value]) {
    let expected = Ok((reasoning.to_owned(), text.to_owned(), calls.to_vec()));
    for (at, _) in reply.char_indices() {
        assert_eq!(
            assemble(&[&reply[..at], &reply[at..]], FinishReason::Stop),
            expected,
            "cut at {at}"
        );
    }
    assert_eq!(
        assemble(&reply.split_inclusive(|_| true).collect::<Vec<_>>(), FinishReason::Stop),
        expected
    );
}

#[test]
fn only_a_leading_think_block_is_reasoning() {
    check("\n<think>a < b é</think>\n\nSo <think> it is", "a < b é", "So <think> it is", &[]);
    check("<think>never closed</th", "never closed</th", "", &[]);
    check("<thing>", "", "<thing>", &[]);
}

#[test]
fn calls_in_text_are_found() {
    let a = [json!({ "path": "a" })];
    check(&format!("Look: <tool_call>{CALL}</tool_call>"), "", "Look: ", &a);
    check(&format!("<tool_call>\n[{CALL}]"), "", "", &a);
    check(&format!("<think>hm</think> {CALL}\n"), "hm", "", &a);
    check(&format!("```\nx\n```\n<tool_call>{CALL}</tool_call>"), "", "```\nx\n```\n", &a);
    check(&format!("> ```\n\n<tool_call>{CALL}</tool_call>"), "", "> ```\n\n", &a);
    let tag_inside =
        r#"<tool_call>{"name": "read", "arguments": {"path": "</tool_call>"}}</tool_call>"#;
    check(tag_inside, "", "", &[json!({ "path": "</tool_call>" })]);
}

#[test]
fn what_only_looks_like_a_call_stays_text() {
    for text in [
        format!("~~~~xml\n```\n<tool_call>{CALL}</tool_call>\n~~~~"),
        format!("1. ```\n   - ```\n   <tool_call>{CALL}</tool_call>\n   ```"),
        format!("> ```\n> <tool_call>{CALL}</tool_call>\n> ```"),
        format!("Write `<tool_call>{CALL}</tool_call>`."),
        format!("{CALL} is how a call looks"),
        format!("<tool_call>{}</tool_call>", CALL.replace("read", "other")),
        "The <tool_call> tag opens it".to_owned(),
        r#"{"name": "Ada", "age": 36}"#.to_owned(),
    ] {
        check(&text, "", &text, &[]);
    }
}

#[test]
fn a_broken_call_goes_back_to_the_model_but_a_cut_one_fails() {
    let broken = r#"{"name": "read", "arguments": {"path" 1}}"#;
    check(&format!("<tool_call>{broken}</tool_call>"), "", "", &[broken.into()]);
    for cut in [
        &format!("<tool_call>{}", &CALL[..30]),
        &CALL[..30],
        &format!("<tool_call>{CALL}</tool_call><tool_ca"),
    ] {
        assert_eq!(assemble(&[cut], FinishReason::Length), Err(ModelErrorKind::Truncated));
    }
}
