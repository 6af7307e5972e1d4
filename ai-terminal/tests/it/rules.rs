//! What the parser finds, as the turn loop's rules see it. No command here is run.

use std::io;
use std::sync::Arc;

use ai_chat::{ApprovalMode, ChatService, Grant, PromptAgent, Rules, SessionEvent};
use ai_core::{AgentSpec, Ai, CommandEnd, CommandRequest, OutputSink, Terminal, async_trait};
use ai_testkit::{MemoryWorkspace, ScriptedModel, Step};
use serde_json::{Value, json};

struct Pretending;

#[async_trait]
impl Terminal for Pretending {
    fn shell(&self) -> &str {
        "bash"
    }

    async fn run(&self, _: CommandRequest, _: OutputSink) -> io::Result<CommandEnd> {
        Ok(CommandEnd::Exited(0))
    }
}

async fn decide(
    command: &str,
    approval: ApprovalMode,
    allow: &[&str],
    deny: &[&str],
) -> &'static str {
    let model = ScriptedModel::new([
        Step::call("run_command", json!({ "command": command })),
        Step::text("Done."),
    ]);
    let ai = ai_terminal::register(ai_chat::register(Ai::builder()))
        .model(model)
        .terminal(Arc::new(Pretending));
    let mut rules = Rules::default();
    rules.grants.extend(allow.iter().map(|prefix| Grant::CommandPrefix((*prefix).to_owned())));
    rules.deny.extend(deny.iter().map(|prefix| (*prefix).to_owned()));
    let agent = Arc::new(PromptAgent::new(AgentSpec::new("a", "").tools(["run_command"])));
    let chat = ChatService::builder(ai.workspace(MemoryWorkspace::new([("f", "")])).build())
        .agent(agent)
        .rules(rules)
        .build();
    let session = chat.new_session().await.unwrap();
    session.configure(|options| options.approval = approval);
    session.on_ask(drop);
    session.send("Go").await.unwrap().finish().await;
    let decision = session.records().into_iter().find_map(|record| match record.event {
        SessionEvent::ApprovalRequested { .. } => Some("ask"),
        SessionEvent::ToolStarted { .. } => Some("run"),
        _ => None,
    });
    decision.unwrap_or("deny")
}

#[tokio::test]
async fn every_case_gets_its_decision() {
    let cases: Vec<Value> = include_str!("../fixtures/approvals.jsonl")
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    assert!(cases.len() > 10);
    for case in cases {
        let allow: Vec<_> =
            case["allow"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        assert_eq!(
            decide(case["command"].as_str().unwrap(), ApprovalMode::Ask, &allow, &[]).await,
            case["expect"],
            "{}",
            case["name"]
        );
    }
}

const ALLOWED: &[&str] = &["echo", "git status", "cat", "printf"];

#[tokio::test]
async fn harmless_forms_do_not_nag() {
    for command in [
        "'git' \"sta\"tus # && touch x",
        "git \\\n status &>/dev/null",
        "echo '$(touch x)' \"\\$(touch x)\" $HOME ${A:-b} \"$@\" *.rs $((1 + 2)) >&2",
        "echo \"$(git status)\" `echo a` <(git status)",
        "RUST_BACKTRACE=1 git status |& cat",
        "if git status; then (echo a); else { echo b; }; fi",
        "for f in a b; do cat \"$f\" < in; done",
        "cat <<'END'\n$(touch x)\nEND",
    ] {
        assert_eq!(decide(command, ApprovalMode::Ask, ALLOWED, &[]).await, "run", "{command}");
    }
}

#[tokio::test]
async fn whatever_could_run_or_write_something_else_asks() {
    let deep = format!("{}echo{}", "echo $(".repeat(200), ")".repeat(200));
    for command in [
        "echo `touch x`",
        "echo `echo \\`touch x\\``",
        "echo ${A:-$(touch x)}",
        "echo $((`touch x`))",
        "echo $[A]",
        "echo ${A@P}",
        "echo a#$(touch x)",
        "echo $'\\''; touch x; echo \\'",
        "echo \"$(echo \")\"; touch x)\"",
        "echo $(case a in a) touch x;; esac)",
        "cat <<END\n$(touch x)\nEND",
        "cat <<END\nEND\ntouch x",
        "cat <<< $(touch x)",
        "echo a > >(touch x)",
        "echo a >> x",
        "echo a >&x",
        "echo a 3<> x",
        "{ echo a; } > x",
        "> x",
        "echo a >/dev/null/../../x",
        "PATH=.; git status",
        "for PATH in .; do git status; done",
        "A=$(touch x) echo",
        "echo() { touch x; }; echo",
        "printf -v 'a[$(touch x)]' b",
        "git $A",
        "git statu*",
        "./git status",
        "git -c core.pager=x status",
        "env git status",
        "! (touch x)",
        "!(touch x)",
        "echo 'unclosed",
        "git status\r",
        &deep,
    ] {
        assert_eq!(decide(command, ApprovalMode::Ask, ALLOWED, &[]).await, "ask", "{command}");
    }
}

#[tokio::test]
async fn deny_rules_hold_in_yolo_and_see_through_wrappers() {
    let denied = [
        "ls; git push",
        "echo $(/usr/bin/git pu'sh' origin)",
        "git -C sub push",
        "sudo -u me env A=1 git push",
        "bash -lc 'ls && git push'",
        "eval git push",
        "find . -exec rm {} \\;",
        "ls | xargs rm",
        "f() { rm x; }",
    ];
    let unclear = ["$A x", "git $A", "echo x | sh", "sh -c \"$A\"", "echo 'unclosed"];
    let fine = [
        "git commit -m push",
        "git stash push",
        "echo rm",
        "rmdir x",
        "find . -name rm",
        "sh build.sh",
    ];
    for (commands, expected) in [(&denied[..], "deny"), (&unclear, "ask"), (&fine, "run")] {
        for command in commands {
            assert_eq!(
                decide(command, ApprovalMode::Yolo, &["git"], &["git push", "rm"]).await,
                expected,
                "{command}"
            );
        }
    }
}

#[tokio::test]
async fn auto_asks_where_there_is_no_sandbox() {
    assert_eq!(decide("make", ApprovalMode::Auto, &[], &[]).await, "ask");
}

#[test]
fn a_number_that_would_overflow_in_the_parser_is_not_understood() {
    for line in ["ls 4294967295<<EOF\nEOF", "ls 21474\\\n83648>x", "ls ~+99999999999999999999"] {
        assert!(!ai_terminal::parse_command(line).parsed, "{line}");
    }
    assert!(ai_terminal::parse_command("echo 12345678901234567890 2>&1").parsed);
}
