#![cfg(unix)]

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ai_core::{Ai, CommandRequest, Context, Permit, ToolOutput};
use ai_terminal::{LocalTerminal, TerminalOptions};
use tempfile::tempdir;
use tokio::sync::mpsc;

fn context(options: TerminalOptions) -> Context {
    Context::new(&Ai::builder().terminal(Arc::new(LocalTerminal::new(options))).build())
}

async fn run_in(cx: &Context, folder: &Path, line: &str, sandboxed: bool) -> ToolOutput {
    let mut permit = Permit::default();
    permit.sandboxed = sandboxed;
    cx.run_command(CommandRequest::new(line, folder), permit).await.unwrap()
}

async fn run(line: &str) -> ToolOutput {
    run_in(&context(TerminalOptions::default()), tempdir().unwrap().path(), line, false).await
}

#[tokio::test]
async fn output_and_errors_come_in_order_with_the_status() {
    let output = run(
        r"echo a; echo b >&2; cat; printf '\033[31mc\xff\xc3'; sleep 0.05; printf '\xa9'; exit 3",
    )
    .await;
    assert_eq!((output.text.as_str(), output.is_error), ("exit status 3\na\nb\nc\u{fffd}é", true));
    assert_eq!(run("kill -9 $$").await.text, "ended by signal 9");
}

#[tokio::test]
async fn a_flood_keeps_its_head_and_tail() {
    let text = run("seq 1000000").await.text;
    assert!(
        text.len() < 50_000
            && text.starts_with("exit status 0\n1\n2\n")
            && text.contains("\n1000000\n[command_output")
            && text.contains("left out")
    );
}

#[tokio::test]
async fn hidden_variables_are_not_passed_on() {
    let (mut options, line) = (TerminalOptions::default(), "echo ${CARGO_PKG_NAME-hidden}");
    options.hidden_variables.push("CARGO_PKG_NAME".into());
    assert_eq!(run(line).await.text, "exit status 0\nai-terminal");
    assert_eq!(
        run_in(&context(options), Path::new("."), line, false).await.text,
        "exit status 0\nhidden"
    );
}

#[tokio::test]
async fn a_background_child_that_holds_the_pipe_does_not_hang_the_call() {
    let cx = context(TerminalOptions::default());
    let output = run_in(&cx, Path::new("."), "sleep 600 & echo $!", false).await;
    let alive = format!("ps -o stat= -p {} | grep -qv Z", output.text.lines().nth(1).unwrap());
    assert!(!run(&alive).await.is_error, "it was left running");
    assert_eq!(cx.processes().running().len(), 1);

    drop(cx);
    let gone = run(&format!("while {alive}; do sleep 0.02; done")).await;
    assert!(!gone.is_error, "it ends with its session");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn timeout_and_cancel_end_the_whole_tree() {
    // A child, one that ignores signals, an orphan in a session of its own, and one with no environment.
    let line = "sleep 600 & echo $!; (trap '' TERM HUP; sleep 600) & echo $!; (setsid sleep 600 & echo $!); \
                env -i setsid sleep 600 & echo $!; echo $$; wait";
    let is_alive = |pid: &&str| {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z "))
    };
    for cancel in [true, false] {
        let (sender, mut shown) = mpsc::unbounded_channel();
        let cx = context(TerminalOptions::default())
            .with_live_output(Arc::new(move |piece| _ = sender.send(piece.to_owned())));
        let task = tokio::spawn(async move {
            cx.run_command(CommandRequest::new(line, "."), Permit::default()).await
        });
        let mut pids = String::new();
        while pids.matches('\n').count() < 5 {
            pids += &shown.recv().await.unwrap();
        }
        assert_eq!(pids.lines().filter(is_alive).count(), 5);
        if cancel {
            task.abort();
            assert!(task.await.is_err());
        } else {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(120)).await;
            tokio::time::resume();
            assert!(task.await.unwrap().unwrap().text.starts_with("timed out after 120 s"));
        }
        let all_gone = async {
            while pids.lines().any(|pid| is_alive(&pid)) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), all_gone)
            .await
            .expect("every process has ended");
    }
}

#[tokio::test]
async fn the_sandbox_confines_writes_and_tcp_or_else_nothing_runs() {
    let [inside, extra, outside] = [(); 3].map(|()| tempdir().unwrap());
    let mut options = TerminalOptions::default();
    options.writable.extend([extra.path().to_owned(), "no-such-folder".into()]);
    let cx = context(options);
    if !cx.ai().terminal().unwrap().can_sandbox() {
        let mut permit = Permit::default();
        permit.sandboxed = true;
        assert!(
            cx.run_command(CommandRequest::new("touch a", inside.path()), permit).await.is_err()
        );
        return assert!(!inside.path().join("a").exists());
    }
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (extra, outside) = (extra.path().display(), outside.path().display());
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());

    let allowed = format!(
        "mkdir d && echo a > a && mv a d/ && touch {extra}/b && ls {outside} > /dev/null && echo c > /dev/stderr"
    );
    assert_eq!(run_in(&cx, inside.path(), &allowed, true).await.text, "exit status 0\nc");
    for line in [format!("touch {outside}/a"), format!("rm {outside}/a"), connect] {
        let output = run_in(&cx, inside.path(), &line, true).await;
        assert!(
            output.is_error && output.notice.is_some_and(|notice| notice.contains("sandbox")),
            "{line}"
        );
        assert!(
            !run_in(&cx, inside.path(), &line, false).await.is_error,
            "the next command is not confined: {line}"
        );
    }
    assert_eq!(run_in(&cx, inside.path(), "false", true).await.notice, None);
}
