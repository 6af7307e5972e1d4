use ai_testkit::{ScriptedModel, Step};
use oriel::ai::{FinishReason, ModelErrorKind, ModelEvent, ModelInfo};
use serde_json::{Value, json};

use crate::support::{Place, done, is_chunk, read};

const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn resource(uri: &str, text: &str) -> Value {
    json!({ "type": "resource", "resource": { "uri": uri, "text": text } })
}

fn link(uri: &str) -> Value {
    json!({ "type": "resource_link", "uri": uri, "name": "a link" })
}

#[tokio::test]
async fn a_turn_shows_its_reasoning_calls_plan_title_and_usage() {
    let plan = json!({ "steps": [{ "step": "Look", "status": "in_progress" }] });
    let first =
        Step::default().and(ModelEvent::Reasoning("Hm.".into())).and_call("update_plan", plan);
    let mut info = ModelInfo::new("test/model");
    info.context_window = Some(50_000);
    let place = Place::with_model(ScriptedModel::with_info(
        info,
        [first, read("a.txt"), done().and_usage(90, 10)],
    ));
    let mut editor = place.editor().await;
    assert_eq!(editor.prompt("Read it").await, "end_turn");

    assert_eq!((&*editor.text_of("agent_thought_chunk"), &*editor.said()), ("Hm.", "Done."));
    assert_eq!(
        editor.updates("plan")[0]["entries"],
        json!([{ "content": "Look", "priority": "medium", "status": "in_progress" }])
    );
    assert_eq!(editor.updates("session_info_update")[0]["title"], "Read it");
    assert_eq!(
        editor.updates("usage_update"),
        [&json!({ "sessionUpdate": "usage_update", "used": 100, "size": 50_000 })]
    );
    let call = editor.updates("tool_call").pop().unwrap();
    assert_eq!((&call["kind"], &call["rawInput"]), (&json!("read"), &json!({ "path": "a.txt" })));
    assert_eq!(call["locations"], json!([{ "path": place.work.join("a.txt") }]));
    let result = editor.last_call_update();
    assert!(result["status"] == "completed" && result.to_string().contains("saved"), "{result}");
}

#[tokio::test]
async fn resources_links_and_pictures_reach_the_model_but_secrets_do_not() {
    let mut info = ModelInfo::new("test/model");
    info.capabilities.push(oriel::ai::Capability::Images);
    let place = Place::with_model(ScriptedModel::with_info(info, [done()]));
    place.write(".env", "ON-DISK-SECRET");
    let mut editor = place.editor().await;
    let prompt = [
        text("Compare "),
        link(&place.uri("a.txt")),
        text(" with this"),
        resource(&format!("{}#L3-L9", place.uri("b.txt")), "SELECTED"),
        resource(&place.uri(".env"), "SENT-SECRET"),
        link(&place.uri(".env")),
        link(&place.uri("../home/config.toml")),
        json!({ "type": "image", "mimeType": "image/png", "data": PIXEL }),
    ];
    editor.ok("session/prompt", json!({ "prompt": prompt })).await;
    let sent = place.all_sent();
    for wanted in ["Compare a.txt with this", "saved", "b.txt#L3-L9", "SELECTED", PIXEL] {
        assert!(sent.contains(wanted), "no {wanted} in {sent}");
    }
    assert!(!sent.contains("SECRET"));
    assert_eq!(editor.said().matches("not attached").count(), 3, "{}", editor.said());

    for data in ["not base64!", "AAAA"] {
        let prompt =
            json!({ "prompt": [{ "type": "image", "mimeType": "image/png", "data": data }] });
        assert_eq!(editor.call("session/prompt", prompt).await["error"]["code"], -32602);
    }
}

#[tokio::test]
async fn an_earlier_session_can_be_attached() {
    let place = Place::new([Step::text("The answer is 42."), done()]);
    let mut editor = place.editor().await;
    editor.prompt("What is it?").await;
    let earlier = format!("session://{}", editor.session.as_str().unwrap());
    editor.new_session(&place.work).await;
    editor
        .ok("session/prompt", json!({ "prompt": [text("Go on"), resource(&earlier, "A label")] }))
        .await;
    assert!(place.all_sent().contains("The answer is 42."));
}

#[tokio::test]
async fn each_ending_has_its_stop_reason() {
    let ending = |reason| vec![done().then_finish(reason)];
    for (steps, expected) in [
        (ending(FinishReason::Length), "max_tokens"),
        (ending(FinishReason::Refusal), "refusal"),
        (vec![read("a.txt"); 9], "max_turn_requests"),
        (vec![Step::error(ModelErrorKind::BadKey)], "-32603"),
    ] {
        let reason = Place::new(steps).editor().await.prompt("Hi").await;
        assert!(reason.contains(expected), "{reason} is not {expected}");
    }
}

#[tokio::test]
async fn a_cancel_stops_the_turn_whenever_it_comes_and_no_later_one() {
    let place =
        Place::with_model(ScriptedModel::from_fn(ModelInfo::new("test/model"), |request| {
            match request.messages.last().unwrap().text().ends_with("Last") {
                true => done(),
                false => Step::text("Half").then_hang(),
            }
        }));
    let mut editor = place.editor().await;
    for waits in [false, true, false] {
        let id = editor.start_prompt("Hang").await;
        if waits {
            editor.until(is_chunk).await;
        }
        editor.cancel().await;
        assert_eq!(editor.stop_reason(id).await, "cancelled");
    }
    editor.cancel().await;
    assert_eq!(editor.prompt("Last").await, "end_turn");
    assert_eq!(place.all_sent().matches("Hang").count(), 3);
}

#[tokio::test]
async fn slash_commands_are_announced_and_run() {
    let place = Place::new([done()]);
    let template = "---\nisCommand: true\ncommandDescription: Greets\ncommandArgumentHint: NAME\n---\nGreet $ARGUMENTS warmly.";
    place.write(".prompts/greet.prompttemplate", template);
    let mut editor = place.editor().await;
    editor.prompt("/greet the crab").await;
    assert_eq!(place.sent().pop().unwrap(), "Greet the crab warmly.");
    let commands = editor.updates("available_commands_update")[0]["availableCommands"]
        .as_array()
        .unwrap()
        .clone();
    assert!(commands.contains(
        &json!({ "name": "greet", "description": "Greets", "input": { "hint": "NAME" } })
    ));
    assert!(
        commands.iter().any(|it| it["name"] == "undo")
            && commands.iter().all(|it| it["name"] != "ide")
    );
}
