//! Stored recordings, so that a change to the turn loop cannot change a request unnoticed.
//!
//! After a change that is meant to, such as one to a prompt, run these tests with `ORIEL_TEST_RECORD=1`.

use std::path::Path;
use std::sync::Arc;

use ai_testkit::{ScriptedModel, Step};
use oriel::Oriel;
use oriel::ai::{Capability, Message, ModelErrorKind, ModelInfo};
use oriel::chat::{ApprovalMode, Mode, Session, WorkMode};
use oriel::history::Recording;
use serde_json::json;

use crate::support::{Place, done, read, say};

/// Replays the recording `name` in a workspace with `files`. `record` is what made it.
async fn check(
    name: &str,
    files: &[(&str, &str)],
    model: Arc<ScriptedModel>,
    record: impl AsyncFnOnce(&Session, &ScriptedModel),
) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/fixtures/recordings/{name}.json"));
    if std::env::var_os("ORIEL_TEST_RECORD").is_some() {
        let place = Place::new(files);
        let (oriel, session) = place.with_model(&model).await;
        record(&session, &model).await;
        std::fs::write(&file, export(&oriel, &session, &place).await).unwrap();
    }
    let place = Place::new(files);
    let (oriel, ..) = place.scripted([]).await;
    ai_testkit::assert_replays(oriel.chat(), file).await;
}

async fn export(oriel: &Oriel, session: &Session, place: &Place) -> String {
    let json = Recording::of(session, oriel.history()).await.unwrap().to_json();
    let json = json.replace(place.work.parent().unwrap().to_str().unwrap(), "/home/user");
    serde_json::from_str::<serde_json::Value>(&json).unwrap().to_string() + "\n"
}

fn edit(old: &str, new: &str) -> Step {
    Step::call("edit_file", json!({ "path": "a.txt", "old_text": old, "new_text": new }))
}

fn small(window: Option<u32>) -> ModelInfo {
    let mut info = ModelInfo::new("test/small");
    info.small = true;
    info.context_window = window;
    info
}

#[tokio::test]
async fn edits() {
    let steps = [
        read("a.txt").and_call("grep", json!("{broken")),
        Step::text("Ha").then_fail(ModelErrorKind::Server),
        edit("one", "two"),
        Step::call("run_command", json!({ "command": "rm a.txt" })),
        done(),
        done(),
        edit("two", "three"),
        done(),
        done(),
    ];
    let files = [("../home/config.toml", "approvals = { edits = true }\neffort = 'low'")];
    check("edits", &files, ScriptedModel::new(steps), async |session, _| {
        session.configure(|options| options.work_mode = WorkMode::Delivery);
        say(session, "Change #file:a.txt with ~apply_patch").await;
        session.reject(None, None).await.unwrap();
        session.configure(|options| options.mode = Mode::Plan);
        say(session, "Now plan").await;
        say(session, "/implement").await;
    })
    .await;
}

#[tokio::test]
async fn sub_agents_and_call_limits() {
    let model = ScriptedModel::from_fn(ModelInfo::new("test/large"), |request| {
        let is_first = matches!(request.messages.last(), Some(Message::User(_)));
        match request.caller.calls.len() {
            0 if is_first => Step::call("delegate", json!({ "task": "Look" }))
                .and_call("delegate", json!({ "task": "Look too" })),
            0 if request.messages.len() < 5 => read("a.txt").and_call("list_files", json!({})),
            1 if is_first => read("a.txt"),
            _ => done(),
        }
    });
    let files = [("../home/config.toml", "agents.workspace.max_tool_calls = 5")];
    check("sub-agents", &files, model, async |session, _| _ = say(session, "Look twice").await)
        .await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_goal() {
    let report = || Step::call("send_report", json!({ "summary": "All done." }));
    let model = ScriptedModel::new([done(), report(), edit("one", "two"), report()]);
    check("goal", &[], model, async |session, _| {
        session.command("/check grep two a.txt").await.unwrap().unwrap();
        session.configure(|options| options.approval = ApprovalMode::Yolo);
        say(session, "Make it two").await;
    })
    .await;
}

#[tokio::test]
async fn steering() {
    let gate = Arc::default();
    let steps = [read("a.txt").held_by(&gate), Step::text("Half").then_hang(), done()];
    check("steering", &[], ScriptedModel::new(steps), async |session, model| {
        let mut turn = session.send("One").await.unwrap();
        model.request(0).await;
        session.steer("And #file:a.txt").unwrap();
        gate.notify_one();
        while turn.next().await.unwrap().text().is_none() {}
        turn.cancel();
        turn.finish().await;
        say(session, "Two").await;
    })
    .await;
}

#[tokio::test]
async fn routing_and_compaction() {
    let mut info = ModelInfo::new("test/tight");
    info.context_window = Some(4000);
    let model = ScriptedModel::from_fn(info, |request| {
        match (&*request.caller.purpose, request.messages.last().unwrap()) {
            ("agent-selection", _) => Step::text("workspace"),
            ("chat", Message::User(_)) => read("big.txt"),
            ("chat", _) => Step::text("Many words. ".repeat(150)),
            _ => Step::text("A summary."),
        }
    });
    let big = "a big line\n".repeat(150);
    let reviewer = "description: Reviews\n---\nReview on {{today:inUnixSeconds}}.";
    let files = [(".agents/agents/rev/agent.md", reviewer), ("big.txt", &big)];
    check("compaction", &files, model, async |session, _| {
        for text in ["Read big.txt", "What is big?", "Again"] {
            say(session, text).await;
        }
        session.compact().await.unwrap();
        say(session, "@rev Go").await;
    })
    .await;
}

#[tokio::test]
async fn a_small_model() {
    let steps = [
        read("a.txt"),
        read("a.txt"),
        Step::text("You should change it."),
        Step::text(r#"{"wants":"edit"}"#),
        edit("one", "two"),
        done(),
    ];
    let files = [("../home/config.toml", "approvals.edits = true")];
    let model = ScriptedModel::with_info(small(Some(8000)), steps);
    check("small-model", &files, model, async |session, _| {
        say(session, "Make a.txt say two").await;
    })
    .await;
}

#[tokio::test]
async fn tools_by_prompt() {
    let mut info = small(None);
    info.capabilities.retain(|capability| *capability != Capability::Tools);
    let call = r#"<tool_call>{"name":"read_file","arguments":{"path":"a.txt"}}</tool_call>"#;
    let model = ScriptedModel::with_info(info, [Step::text(call), Step::text("It says one.")]);
    check("tools-by-prompt", &[], model, async |session, _| {
        say(session, "What does a.txt say?").await;
    })
    .await;
}
