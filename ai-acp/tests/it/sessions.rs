use ai_acp::AcpHost;
use ai_testkit::Step;
use oriel::Setup;
use serde_json::{Value, json};

use crate::support::{Editor, Place, done, edit, is_chunk};

fn current(options: &Value) -> Value {
    let options =
        options["configOptions"].as_array().unwrap().iter().filter(|it| it["id"] != "model");
    options.map(|it| (it["id"].as_str().unwrap().to_owned(), it["currentValue"].clone())).collect()
}

#[tokio::test]
async fn a_session_needs_no_model_and_a_prompt_says_what_is_missing() {
    let place = Place::new([]);
    place.write("../home/config.toml", "model = 'nowhere/none'");
    let mut editor = Editor::connect(AcpHost::new(place.environment()));
    assert_eq!(
        editor.call("session/new", json!({ "cwd": place.work })).await["error"]["code"],
        -32600
    );
    assert_eq!(
        editor.ok("initialize", json!({ "protocolVersion": 2 })).await["protocolVersion"],
        1
    );
    assert_eq!(editor.new_session(&place.work).await["modes"]["currentModeId"], "default");
    assert!(editor.prompt("Hi").await.contains("nowhere"));
    for cwd in ["relative".into(), place.work.join("missing")] {
        let error = editor.call("session/new", json!({ "cwd": cwd })).await["error"].to_string();
        assert!(error.contains(cwd.file_name().unwrap().to_str().unwrap()), "{error}");
    }
}

#[tokio::test]
async fn each_option_changes_alone_and_reaches_the_model() {
    let place = Place::new([done()]);
    let mut editor = place.editor().await;
    let mut expected = json!({ "mode": "default", "effort": "default", "work_mode": "balanced", "tool_approval": "ask" });
    for (option, value) in
        [("tool_approval", "yolo"), ("mode", "plan"), ("work_mode", "economy"), ("effort", "high")]
    {
        expected[option] = value.into();
        assert_eq!(current(&editor.set(option, value).await), expected);
    }
    assert_eq!(editor.updates("current_mode_update")[0]["currentModeId"], "plan");
    for (option, value) in [("mode", "wild"), ("model", "nowhere/none"), ("colour", "red")] {
        let reply = editor
            .call("session/set_config_option", json!({ "configId": option, "value": value }))
            .await;
        assert_eq!(reply["error"]["code"], -32602, "{reply}");
    }
    editor.prompt("Hi").await;
    assert_eq!(place.model.requests()[0].effort, Some(oriel::ai::Effort::High));

    editor.prompt("/mode default").await;
    assert_eq!(current(editor.updates("config_option_update").pop().unwrap())["mode"], "default");
}

#[tokio::test]
async fn another_process_lists_replays_and_continues_a_session() {
    let place = Place::new([
        edit("a.txt", "saved", "changed"),
        done(),
        Step::text("Half").then_hang(),
        done(),
    ]);
    let mut editor = place.editor().await;
    editor.choose("once");
    editor.prompt("Change it").await;
    editor.start_prompt("More").await;
    editor.until(is_chunk).await;
    let id = editor.session.clone();
    editor.leave().await;

    let mut editor = place.editor().await;
    let listed = editor.ok("session/list", json!({ "cwd": place.work })).await["sessions"].clone();
    assert_eq!(
        (&listed[0]["sessionId"], &listed[0]["title"], listed.get(1)),
        (&id, &json!("Change it"), None)
    );
    assert_eq!(
        editor.ok("session/list", json!({ "cwd": place.home })).await["sessions"],
        json!([])
    );

    editor.session = id;
    editor.ok("session/resume", json!({ "cwd": place.work })).await;
    assert_eq!(editor.said(), "");
    editor.ok("session/load", json!({ "cwd": place.work, "mcpServers": [] })).await;
    assert_eq!(editor.text_of("user_message_chunk"), "Change itMore");
    assert!(editor.said().starts_with("Done.\n\n> not checkedHalf"), "{}", editor.said());
    let diff = &editor.last_call_update()["content"][0];
    assert_eq!((&diff["oldText"], &diff["newText"]), (&json!("saved\n"), &json!("changed\n")));
    assert_eq!(editor.prompt("Go on").await, "end_turn");
    assert!(place.all_sent().contains("Half"));

    let terminal = place.environment().builder(&place.work).await.unwrap().build().await.unwrap();
    let stored = terminal.chat().list_sessions(&terminal.chat().this_workspace()).await.unwrap();
    assert_eq!(stored[0].header.id.to_string(), editor.session);
}

#[tokio::test]
async fn sessions_run_side_by_side_and_closing_cancels_only_one() {
    let place = Place::new([Step::text("Slow").then_hang(), done()]);
    let mut editor = place.editor().await;
    let (slow, first) = (editor.start_prompt("One").await, editor.session.clone());
    editor.until(is_chunk).await;
    assert!(editor.prompt("Again").await.contains("-32600"));
    editor.new_session(&place.work).await;
    assert_eq!(editor.prompt("Two").await, "end_turn");

    editor.ok("session/close", json!({ "sessionId": first })).await;
    assert_eq!(editor.stop_reason(slow).await, "cancelled");
    for id in [first.clone(), first.clone(), json!("../no such")] {
        editor.ok("session/delete", json!({ "sessionId": id })).await;
    }
    let listed = editor.ok("session/list", json!({})).await["sessions"].clone();
    assert_eq!((&listed[0]["sessionId"], listed.get(1)), (&editor.session, None));
    let reply = editor.call("session/load", json!({ "sessionId": first, "cwd": place.work })).await;
    assert_eq!(reply["error"]["code"], -32002);
}

#[tokio::test]
async fn a_delete_that_is_refused_changes_nothing() {
    let place = Place::new([Step::text("Slow").then_hang(), done()]);
    let (mut busy, mut other) = (place.editor().await, place.editor().await);
    busy.start_prompt("One").await;
    busy.until(is_chunk).await;
    other.session = busy.session.clone();
    other.ok("session/resume", json!({ "cwd": place.work })).await;
    assert!(other.call("session/delete", json!({})).await["error"].to_string().contains("busy"));
    busy.leave().await;
    assert_eq!(other.prompt("Two").await, "end_turn");
}

#[tokio::test]
async fn a_session_is_not_loaded_into_another_project() {
    let place = Place::new([done()]);
    let mut editor = place.editor().await;
    editor.prompt("Hi").await;
    place.write("../other/b.txt", "");
    let reply =
        editor.call("session/load", json!({ "cwd": place.work.with_file_name("other") })).await;
    assert!(reply["error"]["message"].as_str().unwrap().contains("my work"), "{reply}");
}

#[tokio::test]
async fn further_folders_a_new_title_and_the_options_of_a_resumed_session() {
    let place = Place::new([crate::support::read("../lib/b.txt"), done()]);
    place.write("../lib/b.txt", "FURTHER");
    let mut editor = place.editor().await;
    let further =
        json!({ "cwd": place.work, "additionalDirectories": [place.work.with_file_name("lib")] });
    let id = editor.ok("session/new", further).await["sessionId"].clone();
    editor
        .ok(
            "session/set_config_option",
            json!({ "sessionId": id, "configId": "effort", "value": "high" }),
        )
        .await;
    for text in ["Go", "/rename Better"] {
        editor
            .ok(
                "session/prompt",
                json!({ "sessionId": id, "prompt": [{ "type": "text", "text": text }] }),
            )
            .await;
    }
    assert!(place.all_sent().contains("FURTHER"));
    assert_eq!(editor.updates("session_info_update").pop().unwrap()["title"], "Better");
    editor.leave().await;

    let mut editor = place.editor().await;
    assert_eq!(
        editor.ok("session/list", json!({ "cwd": place.work })).await["sessions"][0]["title"],
        "Better"
    );
    let resumed = editor.ok("session/resume", json!({ "sessionId": id, "cwd": place.work })).await;
    assert_eq!(current(&resumed)["effort"], "high");
}

#[tokio::test]
async fn authentication_is_oriel_login() {
    let place = Place::new([]);
    let mut editor = Editor::connect(AcpHost::new(place.environment()));
    let hello = editor.initialize("test", json!({ "auth": { "terminal": true } })).await;
    let method = &hello["authMethods"][0];
    assert_eq!((&method["type"], &method["args"]), (&json!("terminal"), &json!(["--login"])));
    let asked = json!({ "methodId": method["id"] });
    assert_eq!(editor.call("authenticate", asked.clone()).await["error"]["code"], -32000);
    place.write("../home/config.toml", "model = 'ollama/some'");
    editor.ok("authenticate", asked).await;
}
