use std::fs;

use ai_core::{Editor, Position};
use ai_mcp::bridge::IdeBridge;
use serde_json::{Value, json};

use super::support::{Home, TOKEN};

async fn port_of(bridge: &IdeBridge) -> u16 {
    bridge.selection().await.unwrap().unwrap().text.parse().unwrap()
}

#[tokio::test]
async fn the_selection_and_the_open_files_are_read() {
    let home = Home::new();
    let (bridge, editor, file) =
        (home.bridge(), home.editor(&home.work).await, home.work.join("src/a.rs"));
    assert!(!bridge.is_connected());
    let selection = bridge.selection().await.unwrap().unwrap();
    assert_eq!(
        (&selection.path, selection.start, selection.end),
        (&file, Position { line: 3, column: 1 }, Position { line: 4, column: 5 })
    );
    assert_eq!((bridge.is_connected(), &*bridge.name()), (true, "Fake"));

    editor.answer(json!({ "tabs": [{ "uri": url::Url::from_file_path(&file).unwrap().as_str() }, { "fileName": "term://sh" }] }));
    assert_eq!(bridge.open_files().await.unwrap(), [file]);
    editor.answer(json!({ "success": false, "message": "No selection available" }));
    assert_eq!(bridge.selection().await.unwrap(), None);
}

#[tokio::test]
async fn another_projects_editor_is_never_asked() {
    let home = Home::new();
    assert!(home.bridge().selection().await.unwrap_err().to_string().contains("no running editor"));
    for workspace in [
        home.work.with_file_name("project-two"),
        home.work.with_file_name("proj"),
        "".into(),
        ".".into(),
    ] {
        let (other, mut options) = (home.editor(&workspace).await, home.options());
        options.preferred_port = Some(other.port);
        let error = IdeBridge::new(options).selection().await.unwrap_err();
        assert!(
            error.to_string().contains("other projects") && other.connections() == 0,
            "{error}"
        );
    }
}

#[tokio::test]
async fn the_named_port_goes_first_and_then_the_closest_fit() {
    let home = Home::new();
    let close = home.editor(&home.work).await;
    let (wide, mut options) = (home.editor(home.work.parent().unwrap()).await, home.options());
    assert_eq!(port_of(&home.bridge()).await, close.port);
    options.preferred_port = Some(wide.port);
    assert_eq!(port_of(&IdeBridge::new(options)).await, wide.port);
    close.change_lock("authToken", "out of date".into());
    assert_eq!(port_of(&home.bridge()).await, wide.port);
}

#[tokio::test]
async fn damaged_locks_are_skipped_and_one_with_a_byte_order_mark_is_read() {
    let home = Home::new();
    let (good, damaged) = (home.editor(&home.work).await, home.editor(&home.work).await);
    fs::write(&damaged.lock, "{\"pid\":").unwrap();
    fs::write(home.locks.join("notes.lock"), "{}").unwrap();
    fs::write(&good.lock, format!("\u{feff}{}\r\n", fs::read_to_string(&good.lock).unwrap()))
        .unwrap();
    assert_eq!(port_of(&home.bridge()).await, good.port);
}

#[cfg(unix)]
#[tokio::test]
async fn a_dead_editors_port_is_left_alone() {
    let home = Home::new();
    let (editor, mut ended) =
        (home.editor(&home.work).await, std::process::Command::new("true").spawn().unwrap());
    ended.wait().unwrap();
    editor.change_lock("pid", ended.id().into());
    assert!(home.bridge().selection().await.is_err());
    assert_eq!(editor.connections(), 0);
}

#[tokio::test]
async fn an_editor_that_hangs_is_waited_for_once() {
    let home = Home::new();
    let (bridge, editor) = (home.bridge(), home.editor(&home.work).await);
    editor.answer(Value::Null);
    for _ in 0..3 {
        assert!(bridge.selection().await.unwrap_err().to_string().contains("does not answer"));
    }
    assert_eq!(editor.connections(), 1);
}

#[tokio::test]
async fn the_token_is_in_nothing_that_comes_out() {
    let home = Home::new();
    let (bridge, editor) = (home.bridge(), home.editor(&home.work).await);
    editor.change_lock("ideName", TOKEN.into());
    editor.select(&home.work.join("a"), 0, 0, TOKEN);
    let mut all = format!("{:?} {} {bridge:?}", bridge.selection().await.unwrap(), bridge.name());
    editor.answer(json!({ "error": { "message": format!("bad {TOKEN}") } }));
    all += &format!("{:?}", bridge.selection().await.unwrap_err());
    editor.change_lock("authToken", format!("{TOKEN}-old").into());
    editor.change_lock("ideName", "Fake".into());
    all += &format!("{:?}", bridge.selection().await.unwrap_err());
    assert!(
        all.contains("bad [token]") && all.contains("status 400") && !all.contains(TOKEN),
        "{all}"
    );
}
