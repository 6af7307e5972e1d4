use std::time::Duration;

use ai_chat::Outcome;
use ai_core::ToolSource;
use ai_mcp::McpServer;
use ai_testkit::Step;
use serde_json::json;

use crate::support::{Rig, done, eventually};

/// A server in `sh`. It runs `start` first, and `call` for each call of its tool.
fn server(name: &str, start: &str, call: &str) -> McpServer {
    let script = format!(
        r#"{start}
tool=one
reply() {{ printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\n' "$id" "$1"; }}
say() {{ reply '{{"content":[{{"type":"text","text":"'"$1"'"}}]}}'; }}
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) reply '{{"protocolVersion":"2025-06-18","capabilities":{{"tools":{{}}}},"serverInfo":{{"name":"sh","version":"1"}}}}' ;;
    *tools/list*) reply '{{"tools":[{{"name":"'$tool'","inputSchema":{{"type":"object"}}}}]}}' ;;
    *tools/call*) {call} ;;
  esac
done"#
    );
    McpServer::program(name, "sh", ["-c", &script])
}

fn call(name: &str) -> Step {
    Step::call(name, json!({}))
}

#[tokio::test]
async fn a_program_gets_its_folder_and_variables_and_may_print_a_banner() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("here"), "").unwrap();
    let mut config = server(
        "sh",
        "echo Starting up; echo",
        r#"say "$(ls) $GIVEN ${CARGO_MANIFEST_DIR:-hidden}""#,
    );
    config.folder = Some(folder.path().to_owned());
    config.values.push(("GIVEN".to_owned(), "given".to_owned()));
    config.hidden_variables.push("CARGO_MANIFEST_DIR".into());
    let rig = Rig::new([config], [call("sh__one"), done()]).await;
    rig.send("Go").await;
    assert_eq!(rig.results(), ["here given hidden"]);
}

#[tokio::test]
async fn a_changed_list_is_offered_within_the_turn() {
    let change = r#"tool=two; echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'; say changed"#;
    let rig = Rig::new([server("sh", "", change)], [call("sh__one"), done()]).await;
    rig.send("Go").await;
    assert_eq!(rig.offered(), ["sh__two"]);
}

#[tokio::test]
async fn a_bad_server_costs_only_its_own_tools() {
    let log = r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}"#;
    for (bad, expected) in [
        (McpServer::program("bad", "no-such-program", [""; 0]), "cannot start no-such-program"),
        (server("bad", "echo Set MY_TOKEN first >&2; exit 3", ""), "Set MY_TOKEN first"),
        (server("bad", &format!("yes '{log}'"), ""), "flooded"),
        (server("bad", "yes not JSON", ""), "flooded"),
        (server("bad", "yes | tr -d '\\n'", ""), "has failed"),
    ] {
        let mut bad = bad;
        bad.start_wait = Duration::from_secs(100);
        let rig =
            Rig::new([bad, server("good", "", "say fine")], [call("good__one"), done()]).await;
        assert_eq!(rig.send("Go").await.outcome, Outcome::Done);
        assert_eq!(
            (rig.offered(), rig.results()),
            (vec!["good__one".to_owned()], vec!["fine".to_owned()])
        );
        assert!(rig.notices().contains(expected), "no {expected} in {}", rig.notices());
    }
}

#[tokio::test]
async fn a_slow_server_joins_when_it_is_ready() {
    let folder = tempfile::tempdir().unwrap();
    let mut slow = server("slow", "until [ -e go ]; do sleep 0.02; done", "");
    (slow.folder, slow.start_wait) = (Some(folder.path().to_owned()), Duration::from_millis(50));
    let rig = Rig::new([slow], [done(), done()]).await;
    rig.send("One").await;
    assert!(rig.offered().is_empty() && rig.notices().contains("slow to start"));
    std::fs::write(folder.path().join("go"), "").unwrap();
    eventually(async || !rig.servers.tools().is_empty()).await;
    rig.send("Two").await;
    assert_eq!(rig.offered(), ["slow__one"]);
}

#[tokio::test]
async fn a_server_that_dies_fails_its_call_and_is_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let mut config =
        server("sh", "", "[ -e died ] || { touch died; echo Ouch >&2; exit 1; }; say back");
    config.folder = Some(folder.path().to_owned());
    let rig = Rig::new([config], [call("sh__one"), done(), call("sh__one"), done()]).await;
    rig.send("One").await;
    rig.send("Two").await;
    assert!(
        rig.results()[0].contains("has stopped") && rig.results()[1] == "back",
        "{:?}",
        rig.results()
    );
    assert!(rig.notices().contains("Ouch"), "{}", rig.notices());
}

#[tokio::test]
async fn closing_or_dropping_ends_all_that_a_server_started() {
    for closes in [true, false] {
        let rig = Rig::new(
            [server("sh", "sleep 600 & child=$!", "say $child")],
            [call("sh__one"), done()],
        )
        .await;
        rig.send("Go").await;
        let pid = rig.results().remove(0);
        let is_alive = || {
            let listed =
                std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid]).output();
            listed.unwrap().stdout.first().is_some_and(|state| *state != b'Z')
        };
        assert!(is_alive());
        if closes {
            rig.servers.close().await
        } else {
            drop(rig)
        }
        eventually(async || !is_alive()).await;
    }
}

#[tokio::test]
async fn an_answer_that_is_not_quite_json_is_mended_or_fails_its_call_at_once() {
    let id_last = r#"printf '{"result":{"a":"}\\"","n":NaN},"jsonrpc":"2.0","id":%s}\n' $id"#;
    let deep = format!("reply '{}{}'", "[".repeat(200), "]".repeat(200));
    let many = r#"reply "{\"structuredContent\":[$(yes 0, | head -n 600000 | tr -d '\n')0]}""#;
    for (answer, expected) in [
        (r"say 'cut \ud83d'", "cut \u{fffd}"),
        (r#"say "$(printf 'caf\351')""#, "caf?"),
        ("printf 'upstream said '; say wrong; say done", "done"),
        (r#"echo "got $line"; echo "sending {\"id\":$id,\"result\":{\"c...}}"; say done"#, "done"),
        (id_last, "not valid JSON"),
        (&deep, "recursion limit"),
        (many, "over 500,000 values"),
    ] {
        let rig = Rig::new([server("sh", "", answer)], [call("sh__one"), done()]).await;
        rig.send("Go").await;
        assert!(rig.results()[0].contains(expected), "{answer}: {:?}", rig.results());
    }
}
