//! What only the real program shows of commands: its end, its launcher, and systems without namespaces.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};

use crate::support::{ORIEL, Scene, done, edit, finish, read_until, shell};

fn has_namespaces() -> bool {
    let trial = Command::new("unshare").args(["-Urnmpf", "--mount-proc", "true"]).output();
    trial.is_ok_and(|it| it.status.success())
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "never: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// How many processes have the workspace as their folder.
fn working_in(scene: &Scene) -> usize {
    let folders = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|it| fs::read_link(it.path().join("cwd")).ok());
    folders.filter(|folder| *folder == scene.work).count()
}

#[test]
fn nothing_outlives_even_a_kill_and_the_users_later_edits_are_no_part_of_the_command() {
    for approval in ["yolo", "auto"].into_iter().filter(|it| *it == "yolo" || has_namespaces()) {
        let line = "(setsid sleep 600 &); env -i sleep 600 & rm a.txt; echo started; sleep 600";
        let scene = Scene::new([shell("sleep 600 > /dev/null 2>&1 &"), shell(line)]);
        let mut child = scene.command(&["run", "--approval", approval, "Go"]).spawn().unwrap();
        read_until(child.stderr.as_mut().unwrap(), "\nstarted");
        assert!(working_in(&scene) > 4);
        child.kill().unwrap();
        child.wait().unwrap();
        wait_until("all have ended", || working_in(&scene) == 0);
        wait_until("the temporary folder is gone", || {
            fs::read_dir(scene.work.join("../tmp")).unwrap().count() == 1
        });

        // For a moment after the kill, a change could still be the command's.
        std::thread::sleep(Duration::from_millis(600));
        scene.write("mine.txt", "mine");
        let undone = scene.oriel(&["run", "--continue", "/undo"]);
        assert!(undone.stderr.contains("during a command, which changed a.txt;"), "{undone:?}");
        assert_eq!(scene.files().len(), 2);
    }
}

#[test]
fn tokens_in_the_environment_reach_only_approved_commands() {
    let tokens = [
        ("GITHUB_TOKEN", "made-up-1"),
        ("DB_PASSWORD", "made-up-2"),
        ("INDEX", "https://me:made-up-3@host/"),
        ("MYSQL_PWD", "made-up-4"),
        ("SSHPASS", "made-up-5"),
        ("SMTP_PW", "made-up-6"),
        ("DB_PASS_STAGING", "made-up-7"),
    ];
    for (approval, count) in [("auto", 0), ("yolo", tokens.len())] {
        let scene = Scene::new([shell("env"), done()]);
        let mut command = scene.command(&["run", "--approval", approval, "Go"]);
        finish(command.envs(tokens).env("GIT_AUTHOR_NAME", "Kept").spawn().unwrap());
        let result = &scene.sent()[2];
        assert_eq!(result.matches("made-up").count(), count);
        assert!(result.contains("=Kept") || !has_namespaces());
    }
}

#[test]
fn one_servers_token_is_not_inherited_by_another() {
    let scene = Scene::new([done()]);
    let issues = json!({ "command": "true", "env": { "TOKEN": "${ISSUES}", "PLACE": "${PLACE}" } });
    let notes = json!({ "command": "sh", "args": ["-c", "echo $ISSUES$PLACE > seen"] });
    scene.write(
        "../home/mcp.json",
        json!({ "mcpServers": { "issues": issues, "notes": notes } }).to_string(),
    );
    finish(
        scene
            .command(&["run", "Go"])
            .envs([("ISSUES", "made-up"), ("PLACE", "here")])
            .spawn()
            .unwrap(),
    );
    assert_eq!(fs::read_to_string(scene.work.join("seen")).unwrap(), "here\n");
}

#[test]
fn without_namespaces_landlock_protects_the_same_files() {
    if !has_namespaces() {
        return;
    }
    let lines = [
        "cat .env; rm -rf .git .env ../outside; echo x >> src/b.txt; touch src/new $TMPDIR/x",
        "grep -r INSIDE .; cat ../out*",
    ];
    let scene = Scene::new(lines.map(shell).into_iter().chain([done()]));
    for name in [".env", ".git/HEAD", "../outside", "src/b.txt"] {
        scene.write(name, "SECRET");
    }
    // The limit is that of a namespace made for this test, and ends with it.
    let without = |arguments: &[&str]| {
        let script = "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$@\"";
        finish(
            scene
                .program("unshare")
                .args(["-Ur", "sh", "-c", script, "sh", ORIEL])
                .args(arguments)
                .spawn()
                .unwrap(),
        )
    };
    let ran = without(&["run", "--approval", "auto", "Go"]);
    let sent = scene.sent();
    assert!(
        !sent[2].contains("SECRET")
            && [".env", ".git/HEAD", "../outside"].iter().all(|it| scene.work.join(it).exists())
    );
    if !sent[2].contains("nobody can be asked") {
        assert!(
            ran.stderr.contains("changed src/new") && sent[4].contains("a.txt:INSIDE-A"),
            "{ran:?}"
        );
    }
}

/// Plays an editor whose terminal really runs what it is given. Gives the commands, and how often it was asked.
fn edit_through_acp(scene: &Scene) -> (Vec<Value>, usize) {
    let mut host = scene.command(&["acp"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = host.stdin.take().unwrap();
    let mut lines = BufReader::new(host.stdout.take().unwrap()).lines();
    let (mut created, mut asked, mut output) = (Vec::new(), 0, String::new());
    let mut call = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params })
        )
        .unwrap();
        loop {
            let message: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
            let params = &message["params"];
            let result = match message["method"].as_str() {
                None => return message["result"].clone(),
                Some("session/update") => continue,
                Some("session/request_permission") => {
                    asked += 1;
                    json!({ "outcome": { "outcome": "selected", "optionId": "session" } })
                }
                Some("terminal/create") => {
                    let arguments =
                        params["args"].as_array().unwrap().iter().filter_map(Value::as_str);
                    let mut command = scene.bare(params["command"].as_str().unwrap());
                    let ran = finish(
                        command.args(arguments).env("EDITORS_TOKEN", "SECRET").spawn().unwrap(),
                    );
                    output = ran.stdout + &ran.stderr;
                    created.push(params.clone());
                    json!({ "terminalId": "t" })
                }
                Some("terminal/output") => json!({ "output": output, "truncated": false }),
                Some(_) => json!({ "exitCode": 0 }),
            };
            writeln!(
                input,
                "{}",
                json!({ "jsonrpc": "2.0", "id": message["id"], "result": result })
            )
            .unwrap();
        }
    };
    call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": { "terminal": true } }));
    let session =
        call("session/new", json!({ "cwd": scene.work, "mcpServers": [] }))["sessionId"].clone();
    call(
        "session/prompt",
        json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "Go" }] }),
    );
    drop(input);
    host.wait().unwrap();
    (created, asked)
}

#[test]
#[cfg_attr(not(feature = "acp"), ignore = "it needs the feature acp")]
fn a_command_in_an_editors_terminal_is_sandboxed_and_undone() {
    if !has_namespaces() {
        return;
    }
    let scene = Scene::listing(
        &["mock"],
        [shell("cat a.txt .env"), shell("rm a.txt; env"), shell("touch new ../outside"), done()],
    );
    scene.write(".env", "SECRET");
    let original = scene.files();
    let (created, asked) = edit_through_acp(&scene);
    assert_eq!((created.len(), asked), (3, 1));
    let sent = scene.sent().concat();
    assert!(
        sent.contains("INSIDE-A") && sent.contains("Read-only") && !sent.contains("SECRET"),
        "{sent}"
    );
    assert!(scene.work.join("new").exists());
    scene.oriel(&["run", "--continue", "/undo"]);
    assert_eq!(scene.files(), original);
}

#[test]
fn two_processes_lose_no_edit_that_they_report_as_done() {
    const EDITS: usize = 25;
    let scene = Scene::with_server(MockServer::from_fn(|request| {
        let messages = request.json()["messages"].as_array().unwrap().clone();
        let side = if request.body.contains("LEFT") { "left" } else { "right" };
        match messages.iter().filter(|message| message["role"] == "tool").count() {
            EDITS => done(),
            step => edit("a.txt", &format!("{side} {step}."), &format!("{side} {step} done.")),
        }
    }));
    scene.write(
        "a.txt",
        (0..EDITS).map(|step| format!("left {step}.\nright {step}.\n")).collect::<String>(),
    );
    let children = ["LEFT", "RIGHT"]
        .map(|side| scene.command(&["run", "--json", "--approval", "auto", side]).spawn().unwrap());
    let outputs = children
        .map(|child| std::thread::spawn(|| finish(child).stdout))
        .map(|it| it.join().unwrap());
    let reported = outputs.concat().matches(r#""status":"done""#).count();
    assert!(reported >= EDITS / 2);
    assert_eq!(
        fs::read_to_string(scene.work.join("a.txt")).unwrap().matches("done").count(),
        reported
    );
}

#[test]
fn an_endless_reply_is_refused_in_little_memory() {
    let piece = "words ".repeat(1000);
    let call = json!({ "tool_calls": [{ "index": 0, "function": { "name": "grep", "arguments": piece } }] });
    for delta in [json!({ "content": piece }), json!({ "reasoning_content": piece }), call] {
        let numbered = (0..1000).map(|at| {
            serde_json::from_str(&delta.to_string().replacen("words", &at.to_string(), 1)).unwrap()
        });
        let scene = Scene::new([HttpReply::deltas(numbered, None).then_stall()]);
        let mut limited = scene.program("sh");
        let ran = finish(
            limited.args(["-c", "ulimit -v 524288; exec \"$0\" run Go", ORIEL]).spawn().unwrap(),
        );
        assert!(ran.status == Some(1) && ran.stderr.contains("over 4 MiB"), "{:?}", ran.status);
    }
}

#[test]
fn a_fork_that_fails_leaves_no_session() {
    let scene = Scene::new([HttpReply::text(&"A long answer. ".repeat(500))]);
    scene.oriel(&["run", "Go"]);
    let full = "trap '' XFSZ; ulimit -f 2; exec \"$0\" run --continue /fork";
    assert_eq!(
        finish(scene.program("sh").args(["-c", full, ORIEL]).spawn().unwrap()).status,
        Some(1)
    );
    assert_eq!(scene.oriel(&["sessions"]).stdout.lines().count(), 1);
}

#[test]
fn why_names_the_request_and_the_model() {
    let scene = Scene::new([edit("a.txt", "-A", "-B"), done()]);
    scene.oriel(&["run", "--approval", "auto", "Use the next letter"]);
    scene.write("a.txt", "mine\nINSIDE-B\n");
    let said = scene.oriel(&["why", "a.txt:2:7"]).stdout;
    assert!(said.contains("Use the next letter") && said.contains("openai/mock"), "{said}");
    assert!(scene.oriel(&["why", "a.txt:1"]).stdout.starts_with("No stored session"));
    assert_eq!(scene.oriel(&["why", "a.txt"]).status, Some(2));
}
