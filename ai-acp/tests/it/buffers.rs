use std::fs;

use ai_testkit::Step;
use serde_json::json;

use crate::support::{Place, chosen, done, edit, has_files, read};

#[tokio::test]
async fn reads_and_edits_go_through_unsaved_buffers() {
    let write = Step::call("write_file", json!({ "path": "new/deep.txt", "content": "new\n" }));
    let place = Place::new([
        read("a.txt"),
        read("untitled.txt"),
        edit("a.txt", "saved", "changed"),
        write,
        done(),
    ]);
    let mut editor = place.editor_with("test", has_files()).await;
    let buffers = [("a.txt", "saved\nTYPED\n"), ("untitled.txt", "NEVER SAVED")];
    editor
        .buffers
        .lock()
        .unwrap()
        .extend(buffers.map(|(name, text)| (place.work.join(name), text.to_owned())));
    editor.choose("once");
    editor.prompt("Change it").await;
    assert!(place.all_sent().contains("TYPED") && place.all_sent().contains("NEVER SAVED"));
    assert_eq!(
        (&*place.read("a.txt"), &*place.read("new/deep.txt")),
        ("changed\nTYPED\n", "new\n")
    );
    assert_eq!(editor.asked("fs/write_text_file").len(), 2);

    editor.prompt("/undo").await;
    assert!(place.read("a.txt") == "saved\nTYPED\n" && !place.work.join("new").exists());
}

#[tokio::test]
async fn what_the_editor_formats_on_save_is_taken_back_with_the_edit() {
    // "Once" has the edits approved, and "session" leaves the second for review.
    for (answer, command, left) in [
        ("once", "/undo", "saved\n"),
        ("session", "/undo", "saved\n"),
        ("session", "/reject", "x = 2\n"),
    ] {
        let write = Step::call("write_file", json!({ "path": "n.txt", "content": "y=3\n" }));
        let place = Place::new([edit("a.txt", "saved", "x=2"), write, done()]);
        let mut editor = place.editor_with("test", has_files()).await;
        editor.format = |text| text.replace(" = ", "=").replace('=', " = ");
        editor.choose(answer);
        editor.prompt("Change it").await;
        assert_eq!((&*place.read("a.txt"), &*place.read("n.txt")), ("x = 2\n", "y = 3\n"));

        editor.prompt(command).await;
        assert_eq!(place.read("a.txt"), left, "{answer} {command}");
        assert!(!place.work.join("n.txt").exists(), "{answer} {command}");
    }
}

#[tokio::test]
async fn a_new_file_is_taken_back_from_its_buffer_too() {
    for is_saved in [true, false] {
        let place = Place::new([
            Step::call("write_file", json!({ "path": "n.txt", "content": "new\n" })),
            done(),
        ]);
        let (mut editor, path) =
            (place.editor_with("test", has_files()).await, place.work.join("n.txt"));
        editor.choose("once");
        editor.prompt("Make it").await;
        editor.buffers.lock().unwrap().insert(path.clone(), "new\n".to_owned());
        if !is_saved {
            fs::remove_file(&path).unwrap();
        }
        assert_eq!(editor.prompt("/undo").await, "end_turn");
        assert!(!path.exists() && editor.buffers.lock().unwrap().is_empty());
    }
}

#[tokio::test]
async fn typing_during_an_approval_refuses_the_write() {
    let place = Place::new([edit("a.txt", "saved", "changed"), done()]);
    let mut editor = place.editor_with("test", has_files()).await;
    let (buffers, path) = (editor.buffers.clone(), place.work.join("a.txt"));
    editor.answer(move |_, _| {
        buffers.lock().unwrap().insert(path.clone(), "saved\nTYPED\n".to_owned());
        Some(chosen("once"))
    });
    editor.prompt("Change it").await;
    assert!(editor.asked("fs/write_text_file").is_empty());
    assert_eq!(
        (&*place.read("a.txt"), &editor.last_call_update()["status"]),
        ("saved\n", &json!("failed"))
    );
}

#[tokio::test]
async fn a_file_keeps_its_encoding_and_line_endings_though_the_editor_has_only_text() {
    type Encode = fn(&str) -> Vec<u8>;
    let encodings: [Encode; 3] = [
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.chars().map(|c| u8::try_from(c).unwrap()).collect(),
    ];
    for (encode, is_open) in encodings.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let place = Place::new([edit("a.txt", "one", "two"), done()]);
        place.write("a.txt", encode("café\r\none\r\n"));
        let mut editor = place.editor_with("test", has_files()).await;
        let open = is_open.then(|| (place.work.join("a.txt"), "café\none\n".to_owned()));
        editor.buffers.lock().unwrap().extend(open);
        editor.choose("once");
        editor.prompt("Change it").await;
        assert_eq!(fs::read(place.work.join("a.txt")).unwrap(), encode("café\r\ntwo\r\n"));
    }
}

#[tokio::test]
async fn the_editor_is_not_asked_for_what_a_model_may_not_see() {
    let place = Place::new([read(".env"), read("../home/config.toml"), done()]);
    place.write(".env", "SECRET");
    let mut editor = place.editor_with("test", has_files()).await;
    editor.prompt("Read them").await;
    let asked = json!(editor.asked("fs/read_text_file")).to_string();
    assert!(!asked.contains(".env") && !asked.contains("config.toml"), "{asked}");
    assert!(place.all_sent().contains("excluded"));
}

#[cfg(unix)]
#[tokio::test]
async fn paths_are_spelled_as_the_editor_spells_them() {
    let place = Place::new([read("a.txt"), done()]);
    let link = place.work.with_file_name("link");
    std::os::unix::fs::symlink(&place.work, &link).unwrap();
    let mut editor = place.editor_with("test", has_files()).await;
    editor.new_session(&link).await;
    editor.buffers.lock().unwrap().insert(link.join("a.txt"), "TYPED".to_owned());
    editor.prompt("Read it").await;
    assert!(place.all_sent().contains("TYPED"));
}
