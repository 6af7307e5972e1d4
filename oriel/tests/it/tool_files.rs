//! Programs that describe themselves are tools.

use ai_testkit::Step;
use oriel::chat::ApprovalMode;
use serde_json::json;

use crate::shell::Shell;
use crate::support::notices;

const STAMP: &str = r#"#!/bin/sh
touch ../started
if [ "$1" = --describe ]; then
  echo '{"description": "Stamps", "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}}}'
else
  tee stamped
fi
"#;

#[tokio::test]
async fn a_workspaces_program_is_a_tool_once_it_is_trusted_and_until_it_changes() {
    let mut shell = Shell::new(
        ApprovalMode::Yolo,
        &[(".oriel/tools/stamp.sh", STAMP), (".oriel/tools/README.md", "")],
    )
    .await;
    shell.as_user("chmod +x .oriel/tools/stamp.sh");
    let stamp = || Step::call("stamp", json!({ "n": "3" }));
    shell.turn("Go", []).await;
    shell.restart().await;
    assert!(
        shell.call(stamp()).await.contains("no tool")
            && !shell.place.work.join("../started").exists()
    );

    shell.trust().await;
    let before = shell.tree();
    assert_eq!(shell.call(stamp()).await, "{\"n\":3}\n");
    shell.command("/undo").await;
    assert_eq!(shell.tree(), before);

    shell.as_user("echo true >> .oriel/tools/stamp.sh");
    assert!(
        shell.call(stamp()).await.contains("no tool")
            && notices(&shell.session).contains("has changed")
    );
}

#[tokio::test]
async fn the_users_own_ask_like_any_program_and_a_broken_one_costs_only_itself() {
    let mut shell = Shell::new(
        ApprovalMode::Auto,
        &[("../home/tools/stamp", STAMP), ("../home/tools/bad", "#!/bin/sh\necho usage >&2")],
    )
    .await;
    shell.as_user("chmod +x ../home/tools/*");
    shell.trust().await;
    assert!(shell.call(Step::call("stamp", json!({}))).await.contains("nobody can be asked"));
    assert!(notices(&shell.session).contains("bad is no tool: with --describe"));
    shell.assert_replays().await;
}
