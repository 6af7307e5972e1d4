use std::fs;

use ai_testkit::{ScriptedModel, Step};
use oriel::Oriel;
use oriel::ai::{ModelErrorKind, ModelInfo};
use oriel::chat::{ApprovalMode, Mode, Replay, Session, WorkMode};
use oriel::history::Recording;
use serde_json::json;

use crate::support::{Place, done, read, say};

fn edit(old: &str, new: &str) -> Step {
    Step::call("edit_file", json!({ "path": "a.txt", "old_text": old, "new_text": new }))
}

async fn recording(oriel: &Oriel, session: &Session) -> Recording {
    Recording::from_json(
        Recording::of(session, oriel.history()).await.unwrap().to_json().as_bytes(),
    )
    .unwrap()
}

/// In another folder with other files, and with a model that must not be asked.
async fn replay_elsewhere(recording: &Recording, files: &[(&str, &str)]) -> Replay {
    let place = Place::new(files);
    place.write("a.txt", "UNTOUCHED");
    let (oriel, _, model) = place.scripted([]).await;
    let replay = recording.replay(oriel.chat()).await.unwrap();
    assert!(
        model.requests().is_empty()
            && !place.home().join("sessions").exists()
            && !place.home().join("history").exists()
    );
    assert_eq!(fs::read_to_string(place.work.join("a.txt")).unwrap(), "UNTOUCHED");
    replay
}

async fn assert_same(oriel: &Oriel, session: &Session, files: &[(&str, &str)], requests: usize) {
    let replay = replay_elsewhere(&recording(oriel, session).await, files).await;
    assert_eq!((&replay.divergence, replay.requests), (&None, requests), "{replay}");
}

#[tokio::test]
async fn edits_denials_retries_sub_agents_and_undo_replay_with_no_difference() {
    let tasks = Step::call("delegate", json!({ "task": "Look" }))
        .and_call("delegate", json!({ "task": "Look" }));
    let mut steps = vec![
        read("a.txt").and_call("grep", json!("{broken")),
        Step::text("Ha").then_fail(ModelErrorKind::Server),
        edit("one", "two"),
    ];
    steps.extend(
        [Step::call("run_command", json!({ "command": "rm a.txt" })), done(), done(), tasks]
            .into_iter()
            .chain(vec![done(); 3]),
    );
    let place =
        Place::new(&[("../home/config.toml", "approvals = { edits = true }\neffort = 'low'")]);
    let (oriel, session, _) = place.scripted(steps).await;
    session.configure(|options| options.work_mode = WorkMode::Delivery);
    say(&session, "Change #file:a.txt with ~apply_patch").await;
    session.command("/undo").await.unwrap().unwrap();
    session.configure(|options| options.mode = Mode::Plan);
    say(&session, "Now plan").await;
    assert_same(&oriel, &session, &[], 9).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_goal_with_its_check_replays() {
    let report = || Step::call("send_report", json!({ "summary": "All done." }));
    let place = Place::new(&[]);
    let (oriel, session, _) =
        place.scripted([done(), report(), edit("one", "two"), report()]).await;
    session.command("/check grep two a.txt").await.unwrap().unwrap();
    session.configure(|options| options.approval = ApprovalMode::Yolo);
    assert_eq!(say(&session, "Make it two").await, oriel::chat::Outcome::Done);
    assert_same(&oriel, &session, &[], 4).await;
}

#[tokio::test]
async fn steering_cancels_and_failures_replay() {
    let gate = std::sync::Arc::default();
    let steps = [
        read("a.txt").held_by(&gate),
        Step::text("Half").then_hang(),
        Step::error(ModelErrorKind::BadKey),
        done(),
    ];
    let place = Place::new(&[]);
    let (oriel, session, model) = place.scripted(steps).await;
    let mut turn = session.send("One").await.unwrap();
    model.request(0).await;
    session.steer("And more").unwrap();
    gate.notify_one();
    while turn.next().await.unwrap().text().is_none() {}
    turn.cancel();
    turn.finish().await;
    say(&session, "Two").await;
    say(&session, "Three").await;
    assert_same(&oriel, &session, &[], 4).await;
}

#[tokio::test]
async fn steering_of_a_reply_that_never_ends_replays() {
    for is_cancelled in [true, false] {
        let gate = std::sync::Arc::default();
        let cut = Step::text("Half").then_fail(ModelErrorKind::BadKey).held_by(&gate);
        let place = Place::new(&[]);
        let (oriel, session, model) = place.scripted([cut, done()]).await;
        let turn = session.send("One").await.unwrap();
        model.request(0).await;
        session.steer("And more").unwrap();
        if is_cancelled {
            turn.cancel()
        } else {
            gate.notify_one()
        }
        turn.finish().await;
        say(&session, "Two").await;
        assert_same(&oriel, &session, &[], 2).await;
    }
}

#[tokio::test]
async fn routing_compaction_and_small_models_replay() {
    let files = [(
        ".agents/agents/rev/agent.md",
        "description: Reviews\n---\nReview on {{today:inUnixSeconds}}.",
    )];
    for is_small in [false, true] {
        let mut info = ModelInfo::new("test/tight");
        (info.small, info.context_window) = (is_small, Some(4000));
        let model = ScriptedModel::from_fn(info, |request| {
            match (&*request.caller.purpose, request.messages.last().unwrap()) {
                ("agent-selection", _) => Step::text("workspace"),
                ("chat", oriel::ai::Message::User(_)) => read("big.txt"),
                ("chat", _) => Step::text("Many words. ".repeat(150)),
                _ => Step::text("A summary."),
            }
        });
        let place = Place::new(&files);
        place.write("big.txt", "a big line\n".repeat(150));
        let (oriel, session) = place.with_model(&model).await;
        for text in
            ["Read big.txt", "What is big?", "Again", "And again", "Once more", "Last", "@rev Go"]
        {
            say(&session, text).await;
        }
        assert!(model.requests().iter().any(|it| it.caller.purpose == "summarize"));
        assert_same(&oriel, &session, &files, model.requests().len()).await;
        assert!(
            recording(&oriel, &session)
                .await
                .cache_breaks()
                .iter()
                .any(|it| it.reason.contains("summarised"))
        );
    }
}

#[tokio::test]
async fn a_difference_points_at_the_edit() {
    let files = [
        (
            ".prompts/workspace-system.prompttemplate",
            "---\nname: Mine\n---\nFirst.\nSecond.\n{{prompt:project-info}}",
        ),
        (".prompts/greet.prompttemplate", "Say\nhello."),
        ("AGENTS.md", "Be kind.\nBe brief."),
    ];
    let place = Place::new(&files);
    let (oriel, session, _) = place.scripted([done(), done()]).await;
    say(&session, "One").await;
    session.configure(|options| options.mode = Mode::Plan);
    say(&session, "/greet").await;
    let recording = recording(&oriel, &session).await;
    for (file, text, turn, origin, today) in [
        (
            files[0].0,
            files[0].1.replace("Second", "2nd"),
            1,
            "workspace-system.prompttemplate:5",
            "2nd.",
        ),
        (
            files[0].0,
            format!("{}\n\nMore.", files[0].1),
            1,
            "workspace-system.prompttemplate:8",
            "More.",
        ),
        (files[1].0, "Say\ngoodbye.".to_owned(), 2, "greet.prompttemplate:2", "goodbye."),
        (
            files[2].0,
            "Be kind.\nBe long.".to_owned(),
            1,
            "line 3 of the variable projectInstructions:AGENTS.md",
            "Be long.",
        ),
        (
            ".prompts/tool-grep.prompttemplate",
            "Greps.".to_owned(),
            1,
            "tool-grep.prompttemplate:1",
            "Greps.",
        ),
        (
            ".prompts/mode-plan.prompttemplate",
            "Plan!".to_owned(),
            2,
            "mode-plan.prompttemplate:1",
            "Plan!",
        ),
    ] {
        let found = replay_elsewhere(&recording, &[&files[..], &[(file, &text)]].concat())
            .await
            .divergence
            .unwrap();
        assert!(found.origin.as_ref().is_some_and(|it| it.contains(origin)), "{origin}: {found:?}");
        assert_eq!((found.turn, found.today.as_deref()), (turn, Some(today)));
    }
    for (file, text, what) in [
        ("../home/config.toml", "tools.grep = 'disabled'", "grep is gone"),
        (files[0].0, "{{#if x}}", "ends without it"),
    ] {
        let found = replay_elsewhere(&recording, &[&files[..], &[(file, text)]].concat())
            .await
            .divergence
            .unwrap();
        assert!(found.what.contains(what), "{found:?}");
    }
}

#[tokio::test]
#[should_panic(expected = "universal-system.prompttemplate:1")]
async fn a_recording_is_a_test_until_a_prompt_changes() {
    let place = Place::new(&[]);
    let (oriel, session, _) = place.scripted([done()]).await;
    say(&session, "@universal Hi").await;
    place.write("hi.json", recording(&oriel, &session).await.to_json());

    let oriel = Oriel::builder().workspace(&place.work).build().await.unwrap();
    ai_testkit::assert_replays(oriel.chat(), place.work.join("hi.json")).await;
    place.write(".prompts/universal-system.prompttemplate", "Changed.");
    ai_testkit::assert_replays(oriel.chat(), place.work.join("hi.json")).await;
}

#[tokio::test]
async fn cache_breaks_say_why() {
    let cached = |tokens| {
        let mut usage = oriel::ai::Usage::new(5000, 1);
        usage.cached_tokens = Some(tokens);
        done().and(oriel::ai::ModelEvent::Usage(usage))
    };
    let place = Place::new(&[]);
    let (oriel, session, _) = place.scripted([0, 4900, 0, 0, 4000, 0].map(cached)).await;
    say(&session, "One").await;
    say(&session, "Two").await;
    say(&session, "Three").await;
    place.write("AGENTS.md", "New rule.");
    say(&session, "Four").await;
    session.command("/undo").await.unwrap().unwrap();
    say(&session, "Five").await;
    say(&session, "@universal Six").await;
    let reasons: Vec<_> = recording(&oriel, &session)
        .await
        .cache_breaks()
        .into_iter()
        .map(|it| format!("{}{}", &it.exchange[12..], it.reason))
        .collect();
    let expected = [
        ".3nothing changed, but",
        ".4the system prompt",
        ".5a turn was taken back",
        ".6@universal took over",
    ];
    assert!(
        reasons.len() == 4 && reasons.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
        "{reasons:#?}"
    );
}

#[tokio::test]
async fn an_explanation_is_the_next_request_part_by_part_and_leaves_no_trace() {
    let place = Place::new(&[("AGENTS.md", "Be kind."), ("../home/config.toml", "mode = 'plan'")]);
    let (oriel, session, model) = place.scripted([read("a.txt"), done(), done()]).await;
    say(&session, "One").await;
    let (before, message) = (session.records(), "Compare #file:a.txt");
    let explained = session.explain(message).await.unwrap().remove(0);
    assert_eq!(
        (
            session.records(),
            oriel.history().unwrap().list(&Default::default()).await.unwrap().len()
        ),
        (before, 2)
    );
    say(&session, message).await;
    assert_eq!(explained.request, *model.requests()[2]);

    let whole: String = explained.request.texts().map(|(_, text)| text).collect();
    assert_eq!(explained.parts.iter().map(|part| &*part.text).collect::<String>(), whole);
    let table = explained.to_string();
    for row in [
        "tool grep from built-in tool-grep:1",
        "projectInstructions:AGENTS.md from built-in project-info:3",
        "note from built-in mode-plan:1",
        "result read_file",
        "attachment a.txt",
    ] {
        assert!(table.contains(row), "no {row} in {table}");
    }
    assert!(
        session
            .command("/context")
            .await
            .unwrap()
            .unwrap()
            .text
            .contains("@workspace would send test/scripted")
    );
}

#[tokio::test]
async fn a_summary_on_request_replays_too_and_so_does_a_reformatted_export() {
    let place = Place::new(&[]);
    let steps =
        [read("a.txt"), Step::text("Many words. ".repeat(500)), Step::text("Short."), done()];
    let (oriel, session, _) = place.scripted(steps).await;
    say(&session, "One").await;
    assert!(session.compact().await.unwrap());
    say(&session, "Two").await;
    let mut json: serde_json::Value =
        serde_json::from_str(&recording(&oriel, &session).await.to_json()).unwrap();
    json.sort_all_objects();
    let sorted = Recording::from_json(json.to_string().as_bytes()).unwrap();
    let same = replay_elsewhere(&sorted, &[]).await;
    assert_eq!((same.divergence, same.requests), (None, 4));
    for id in ["compact-system", "compact-result"] {
        let edited =
            replay_elsewhere(&sorted, &[(&format!(".prompts/{id}.prompttemplate"), "Mine.")])
                .await
                .to_string();
        assert!(edited.contains(id) && edited.ends_with("+ Mine."), "{edited}");
    }
}
