use ai_chat::{ApprovalMode, ChatError};
use ai_testkit::Step;
use serde_json::{Value, json};

use crate::support::{Rig, call, done, put, rig};

/// Twenty numbered lines, with some replaced.
pub(crate) fn lines(changed: &[(usize, &str)]) -> String {
    let line = |n| {
        changed
            .iter()
            .find(|it| it.0 == n)
            .map_or(format!("line {n}\n"), |it| format!("{}\n", it.1))
    };
    (1..=20).map(line).collect()
}

/// A session that will make one edit in each turn, and then only answer. The file `a` holds [`lines`].
pub(crate) async fn editing(edits: impl IntoIterator<Item = Value>) -> Rig {
    let steps = edits.into_iter().flat_map(|edit| [put(edit), done()]).chain(vec![done(); 2]);
    let rig = rig(steps).await.approval(ApprovalMode::Auto);
    rig.workspace.set("a", lines(&[]));
    rig
}

#[tokio::test]
async fn files_and_conversation_go_back_together_also_after_a_restart() {
    let mut rig = editing([
        json!({ "a": "one" }),
        json!({ "a": null, "new/b": "two" }),
        json!({ "new/b": "three" }),
    ])
    .await;
    let original = rig.workspace.files();
    for text in ["First", "Second", "Third"] {
        rig.send(text).await;
    }
    rig.restart().await;
    let rewind = rig.session.rewind(2).await.unwrap();
    assert_eq!(
        (rewind.input.as_str(), rewind.files),
        ("Second", vec!["a".to_owned(), "new/b".to_owned()])
    );
    assert_eq!((rig.text("a").unwrap().as_str(), rig.text("new/b")), ("one", None));
    rig.send("Instead").await;
    assert_eq!(rig.sent(), ["First", "", "put", "Done.", "Instead"]);
    assert_eq!(
        rig.session.transcript().turns().iter().map(|turn| turn.number).collect::<Vec<_>>(),
        [1, 2]
    );

    assert!(rig.session.undo().await.unwrap().files.is_empty());
    rig.session.undo().await.unwrap();
    assert_eq!(rig.workspace.files(), original);
    assert!(rig.session.reviews().await.unwrap().is_empty());
    assert_eq!(rig.session.undo().await.unwrap_err().to_string(), "the session has no turns yet");
}

#[tokio::test]
async fn the_users_edits_between_and_after_are_kept() {
    let rig = editing([
        json!({ "a": lines(&[(2, "agent")]) }),
        json!({ "a": lines(&[(2, "agent"), (8, "user"), (14, "agent")]) }),
    ])
    .await;
    rig.send("First").await;
    rig.workspace.set("a", lines(&[(2, "agent"), (8, "user")]));
    rig.send("Second").await;
    let crlf = |text: String| text.replace('\n', "\r\n");
    rig.workspace.set("a", crlf(lines(&[(2, "agent"), (8, "user"), (14, "agent"), (19, "user")])));
    rig.session.rewind(1).await.unwrap();
    assert_eq!(rig.text("a").unwrap(), crlf(lines(&[(8, "user"), (19, "user")])));
}

#[tokio::test]
async fn an_edit_right_beside_the_agents_is_no_conflict() {
    for (original, agent, user, expected) in [
        ("a\nb\nc\n", "a\nB\nc\n", "x\nB\ny\n", Some("x\nb\ny\n")),
        ("a\nb\n", "a\nB\n", "a\nx\nB\ny\n", Some("a\nx\nb\ny\n")),
        ("a\n", "a\nB\n", "a\nB\ny\n", Some("a\ny\n")),
        ("a\nb\nc\n", "a\nc\n", "a\nx\nc\n", None),
        ("a\n", "a\nB\nC\n", "a\nB\nx\nC\n", None),
        ("a", "A\n", "A\nx\n", None),
    ] {
        let rig = editing([json!({ "a": agent })]).await;
        rig.workspace.set("a", original);
        rig.send("Edit").await;
        rig.workspace.set("a", user);
        assert_eq!(rig.session.undo().await.is_ok(), expected.is_some(), "{user:?}");
        assert_eq!(rig.text("a").unwrap(), expected.unwrap_or(user));
    }
}

#[tokio::test]
async fn a_conflict_is_reported_and_nothing_is_overwritten() {
    for (name, text) in [("a", lines(&[(2, "user")])), ("new", "the user built on it".to_owned())] {
        let rig = editing([json!({ name: lines(&[(2, "agent")]) })]).await;
        rig.send("First").await;
        rig.workspace.set(name, text);
        let before = rig.workspace.files();
        assert!(
            matches!(rig.session.undo().await, Err(ChatError::Conflict(files)) if files == [name])
        );
        assert_eq!(
            (rig.workspace.files(), rig.session.transcript().turns().len()),
            (before.clone(), 1)
        );
        rig.session.rewind_conversation(1).await.unwrap();
        assert_eq!((rig.workspace.files(), rig.session.transcript().turns().len()), (before, 0));
    }
}

#[tokio::test]
async fn without_a_tracker_undo_says_that_commands_are_not_undone() {
    let rig = rig([call("run", "make install"), done()]).await.approval(ApprovalMode::Yolo);
    rig.send("Install").await;
    let text = rig.session.command("/undo").await.unwrap().unwrap().text;
    assert!(text.ends_with("and is not undone:\n  $ make install"), "{text}");
}

#[tokio::test]
async fn one_overlapping_hunk_blocks_no_other_hunk_or_file() {
    for command in ["/undo", "/reject", "/revert 1"] {
        let edited = lines(&[(2, "agent"), (18, "agent")]);
        let rig = editing([json!({ "a": edited, "new": "x", "other": "y" })]).await;
        rig.send("First").await;
        rig.workspace.set("a", lines(&[(2, "user"), (18, "agent")]));
        rig.workspace.set("new", "the user built on it");
        let said = rig.session.command(command).await.unwrap().unwrap().text;
        assert_eq!(rig.text("a").unwrap(), lines(&[(2, "user")]), "{command}");
        assert!(rig.text("new").is_some() && rig.text("other").is_none(), "{command}");
        assert!(said.contains("a, new") || said.contains("overlap), new (where"), "{said}");
    }
}

#[tokio::test]
async fn redo_brings_back_files_conversation_and_reviews_until_the_next_turn() {
    let mut rig = editing([json!({ "a": "one" }), json!({ "b": "two" })]).await;
    rig.send("First").await;
    rig.send("Second").await;
    let (files, reviews) = (rig.workspace.files(), rig.session.reviews().await.unwrap());
    for command in ["/undo", "/undo", "/redo", "/undo", "/redo", "/redo"] {
        rig.restart().await;
        rig.session.command(command).await.unwrap().unwrap();
    }
    assert_eq!((rig.workspace.files(), rig.session.reviews().await.unwrap()), (files, reviews));
    assert!(rig.session.redo().await.is_err());
    rig.send("Third").await;
    assert_eq!(rig.sent(), ["First", "", "put", "Done.", "Second", "", "put", "Done.", "Third"]);

    rig.session.undo().await.unwrap();
    rig.send("Instead").await;
    assert!(rig.session.redo().await.unwrap_err().to_string().contains("nothing to redo"));
}

#[tokio::test]
async fn a_revert_keeps_later_turns_and_the_model_is_told() {
    let rig =
        editing([json!({ "a": lines(&[(2, "x")]) }), json!({ "a": lines(&[(2, "x"), (3, "y")]) })])
            .await;
    rig.send("First").await;
    rig.send("Second").await;
    assert_eq!(rig.session.revert(1).await.unwrap().files, ["a"]);
    assert_eq!(rig.text("a").unwrap(), lines(&[(3, "y")]));
    assert!(rig.session.revert(3).await.is_err());
    rig.send("Third").await;
    assert!(rig.sent().pop().unwrap().contains("your edits to a"));
    rig.session.rewind(1).await.unwrap();
    assert_eq!(rig.text("a").unwrap(), lines(&[]));
}

#[tokio::test]
async fn a_fork_goes_its_own_way() {
    let mut rig = editing([json!({ "a": "one" }), json!({ "b": "two" })]).await;
    rig.send("First").await;
    rig.send("Second").await;
    let parent = rig.session.clone();
    assert!(parent.fork(3).await.is_err());
    rig.session = parent.command("/fork 1").await.unwrap().unwrap().switch_to.unwrap();
    rig.send("Other").await;
    assert_eq!(rig.sent(), ["First", "", "put", "Done.", "Other"]);
    assert_eq!(
        (parent.transcript().turns().len(), rig.session.header().forked_from.as_ref()),
        (2, Some(parent.id()))
    );

    rig.chat.delete_session(parent.id()).await.unwrap();
    rig.session.rewind(1).await.unwrap();
    assert_eq!((rig.text("a"), rig.text("b")), (Some(lines(&[])), Some("two".to_owned())));
}

#[tokio::test]
async fn any_run_of_edits_rewinds_to_the_very_bytes_of_any_turn() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut edit = |turn: usize| {
            let text = (random.u8(..4) > 0)
                .then(|| lines(&[(random.usize(1..=20), &format!("é{turn}\r"))]));
            put(json!({ ["a", "b", "d/c"][random.usize(..3)]: text }))
        };
        let steps: Vec<Step> = (0..5).flat_map(|turn| [edit(turn), edit(turn), done()]).collect();
        let (rig, mut states) = (rig(steps).await.approval(ApprovalMode::Auto), Vec::new());
        for _ in 0..5 {
            states.push(rig.workspace.files());
            rig.send("Edit").await;
        }
        for turn in [random.u32(3..=5), 2, 1] {
            rig.session.rewind(turn).await.unwrap();
            assert_eq!(
                rig.workspace.files(),
                states[turn as usize - 1],
                "seed {seed}, turn {turn}"
            );
        }
        assert_eq!(rig.session.reviews().await.unwrap(), [], "seed {seed}");
    }
}
