use std::sync::{Arc, Mutex};

use ai_chat::ApprovalMode::{Ask, Auto, Yolo};
use ai_chat::{Answer, ApprovalMode, Grant, GrantStore, Mode, Rules, ToolRule, ToolStatus};
use ai_core::{BoxError, async_trait};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

use crate::support::{Rig, call, done, put, rig};

fn edit(name: &str) -> Step {
    put(json!({ name: "new" }))
}

/// What becomes of one call when the user would say yes.
async fn fate(step: Step, approval: ApprovalMode, mode: Mode, rules: Rules) -> &'static str {
    let rig = Rig::new(ScriptedModel::new([step, done()]), |ai| ai, |chat| chat.rules(rules))
        .await
        .approval(approval);
    rig.session.configure(|options| options.mode = mode);
    let asked = rig.answer([Answer::Once]);
    rig.send("Go").await;
    let is_sandboxed = rig.terminal.commands.lock().unwrap().iter().any(|command| command.1);
    match (rig.statuses()[0], asked.lock().unwrap().len()) {
        (ToolStatus::Done, 0) if is_sandboxed => "sandboxed",
        (ToolStatus::Done, 0) => "runs",
        (ToolStatus::Done, _) => "asks",
        (_, 0) => "refused",
        other => panic!("{other:?}"),
    }
}

async fn fates(step: Step, mode: Mode, change: impl FnOnce(&mut Rules)) -> Vec<&'static str> {
    let (mut rules, mut fates) = (Rules::default(), Vec::new());
    change(&mut rules);
    for approval in [Ask, Auto, Yolo] {
        fates.push(fate(step.clone(), approval, mode, rules.clone()).await);
    }
    fates
}

#[tokio::test]
async fn each_mode_lets_through_what_it_says() {
    for (step, expected) in [
        (call("echo", "x"), ["runs", "runs", "runs"]),
        (edit("a"), ["asks", "runs", "runs"]),
        (edit(".gitignore"), ["asks", "runs", "runs"]),
        (edit("sub/.Git/hooks/pre-commit"), ["asks", "asks", "runs"]),
        (edit(".oriel/config.toml"), ["asks", "asks", "runs"]),
        (edit(".orielignore"), ["asks", "asks", "runs"]),
        (call("run", "make"), ["asks", "sandboxed", "runs"]),
        (call("get", "example.com"), ["asks", "asks", "runs"]),
    ] {
        assert_eq!(fates(step.clone(), Mode::Default, |_| {}).await, expected, "{step:?}");
    }
}

#[tokio::test]
async fn plan_mode_changes_nothing_whatever_is_allowed() {
    let allow = |rules: &mut Rules| {
        rules.grants.extend([Grant::Edits, Grant::CommandPrefix("make".into())])
    };
    assert_eq!(fates(edit("a"), Mode::Plan, allow).await, ["refused"; 3]);
    assert_eq!(fates(call("run", "make"), Mode::Plan, allow).await, ["refused"; 3]);
    assert_eq!(fates(call("echo", "x"), Mode::Plan, allow).await, ["runs"; 3]);
}

#[tokio::test]
async fn tools_have_their_own_settings_and_deny_rules_win() {
    let set = |tool: &'static str, rule| {
        move |rules: &mut Rules| _ = rules.tools.insert(tool.into(), rule)
    };
    assert_eq!(
        fates(call("echo", "x"), Mode::Default, set("echo", ToolRule::Confirm)).await,
        ["asks"; 3]
    );
    assert_eq!(
        fates(call("echo", "x"), Mode::Default, set("echo", ToolRule::Disabled)).await,
        ["refused"; 3]
    );
    assert_eq!(fates(edit("a"), Mode::Default, set("put", ToolRule::Allow)).await, ["runs"; 3]);
    assert_eq!(
        fates(edit(".git/config"), Mode::Default, set("put", ToolRule::Allow)).await,
        ["asks", "asks", "runs"]
    );
    let both = |rules: &mut Rules| {
        set("run", ToolRule::Allow)(rules);
        rules.grants.push(Grant::CommandPrefix("git".into()));
        rules.deny.push("git push".into());
    };
    assert_eq!(fates(call("run", "git push"), Mode::Default, both).await, ["refused"; 3]);
}

#[tokio::test]
async fn a_no_of_any_kind_reaches_the_model() {
    let rig = rig([edit("a"), done(), edit("a"), edit("b"), done()]).await;
    rig.send("With nobody to ask").await;
    assert!(rig.sent()[2].ends_with("it needs the user's approval, and nobody can be asked."));
    rig.answer([Answer::Reject("use tabs".into())]);
    rig.send("Rejected, then dropped").await;
    assert_eq!(rig.sent()[6], "The call did not run: the user rejected it, and said: use tabs");
    assert_eq!(rig.sent()[8], "The call did not run: the user rejected it.");
    assert_eq!(
        (rig.statuses(), rig.text("a").unwrap()),
        (vec![ToolStatus::Denied; 3], "1\n".to_owned())
    );
}

#[tokio::test]
async fn a_file_that_changes_after_the_preview_is_not_overwritten() {
    let rig = rig([put(json!({ "b": "new", "a": "new" })), done()]).await;
    let workspace = rig.workspace.clone();
    rig.session.on_ask(move |ask| {
        let ai_chat::Ask::Approval(approval) = ask else { return };
        workspace.set("a", "the user's");
        approval.answer(Answer::Once);
    });
    rig.send("Go").await;
    assert_eq!((rig.text("a").unwrap().as_str(), rig.text("b")), ("the user's", None));
    assert!(rig.sent()[2].contains("a changed after this edit was prepared"));
}

#[derive(Default)]
struct Remembered(Mutex<Vec<Grant>>);

#[async_trait]
impl GrantStore for Remembered {
    async fn remember(&self, grants: &[Grant]) -> Result<(), BoxError> {
        self.0.lock().unwrap().extend_from_slice(grants);
        Ok(())
    }
}

#[tokio::test]
async fn session_and_always_last_as_long_as_they_say() {
    let lines = ["cargo test a", "cargo test b", "rm -r x", "rm -r x", "rm -r x y"];
    let outside = |line| Step::call("run", json!({ "text": line, "no_sandbox": true }));
    let steps = || lines.map(outside).into_iter().chain([done()]);
    let store = Arc::new(Remembered::default());
    let mut rig = Rig::new(
        ScriptedModel::new(steps().chain(steps())),
        |ai| ai,
        |chat| chat.grant_store(store.clone()),
    )
    .await;
    let asked = rig.answer([Answer::Always, Answer::Session]);
    rig.send("Go").await;
    assert_eq!(*asked.lock().unwrap(), ["Run cargo test a", "Run rm -r x", "Run rm -r x y"]);
    assert_eq!(*store.0.lock().unwrap(), [Grant::CommandPrefix("cargo test".into())]);

    rig.session = rig.chat.new_session().await.unwrap();
    let asked = rig.answer([Answer::Once]);
    rig.send("Go").await;
    assert_eq!(*asked.lock().unwrap(), ["Run rm -r x", "Run rm -r x", "Run rm -r x y"]);
}

#[tokio::test]
async fn one_answer_lets_all_commands_run_in_the_sandbox() {
    let outside = Step::call("run", json!({ "text": "deploy", "no_sandbox": true }));
    let rig =
        rig([call("run", "ls"), call("run", "make"), call("run", "rm x"), outside, done()]).await;
    let asked = rig.answer([Answer::Session, Answer::Once]);
    rig.send("Go").await;
    assert_eq!(*asked.lock().unwrap(), ["Run make", "Run deploy"]);
    let sandboxed: Vec<_> = rig.terminal.commands.lock().unwrap().iter().map(|it| it.1).collect();
    assert_eq!(sandboxed, [true, true, true, false]);
}

#[tokio::test]
async fn in_plan_mode_even_yolo_runs_only_readers_and_those_in_the_sandbox() {
    let rig =
        rig([call("run", "ls"), call("run", "make"), done()]).await.approval(ApprovalMode::Yolo);
    rig.session.configure(|options| options.mode = Mode::Plan);
    rig.send("Go").await;
    assert_eq!(*rig.terminal.commands.lock().unwrap(), [("ls".to_owned(), true)]);
}

#[tokio::test]
async fn a_question_is_never_answered_automatically() {
    let question =
        || Step::call("ask_user", json!({ "question": "Which?", "options": ["red", "blue"] }));
    let rig =
        rig([question(), done(), question(), done(), question(), done()]).await.approval(Yolo);
    rig.send("With nobody to ask").await;
    assert!(rig.sent().pop().unwrap().contains("there is no tool `ask_user`"));
    rig.session.on_ask(drop);
    rig.send("Dropped").await;
    assert!(rig.sent().pop().unwrap().starts_with("Error: the user did not answer"));
    rig.session.on_ask(|ask| {
        let ai_chat::Ask::Question(question) = ask else { return };
        let choice = question.options[1].clone();
        question.answer(choice);
    });
    rig.send("Answered").await;
    assert_eq!(rig.sent().pop().unwrap(), "The user answered: blue");
}
