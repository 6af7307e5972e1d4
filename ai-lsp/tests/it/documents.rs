use ai_testkit::MockServer;
use serde_json::json;

use crate::support::{Editor, filled};

type Width = fn(&str) -> usize;

const ENCODINGS: [(&str, Width); 3] = [
    ("utf-8", str::len),
    ("utf-16", |it| it.encode_utf16().count()),
    ("utf-32", |it| it.chars().count()),
];

#[tokio::test]
async fn columns_are_counted_as_agreed_with_emoji_and_crlf() {
    for (name, width) in ENCODINGS {
        let (mut editor, offered) =
            Editor::start(MockServer::start([filled("nt()\nmore")]), &["ebcdic", name]).await;
        assert_eq!(offered["positionEncoding"], name);
        editor.open("a.py", "# 🦀\r\n'é🦀'.cöu\r\nend").await;
        let at = |text| json!({ "line": 1, "character": width(text) });
        let (word, cursor) = (at("'é🦀'."), at("'é🦀'.cöu"));

        let items = editor.inline("a.py", 1, width("'é🦀'.cöu")).await;
        assert_eq!(editor.asked(), "# 🦀\n'é🦀'.cöu‸\nend");
        assert_eq!(
            items,
            json!([{ "insertText": "nt()\nmore", "range": { "start": cursor, "end": cursor } }])
        );
        // A column past the end of the line means its end.
        let menu = editor.call("textDocument/completion", editor.at("a.py", 1, 99)).await;
        let edit = json!({ "range": { "start": word, "end": cursor }, "newText": "cöunt()" });
        assert_eq!(menu["result"]["items"][1]["textEdit"], edit);
    }
    assert_eq!(Editor::start(MockServer::start([]), &[]).await.1["positionEncoding"], "utf-16");
}

#[tokio::test]
async fn after_any_edits_the_model_sees_what_the_editor_has() {
    let mut random = fastrand::Rng::with_seed(3);
    for (name, width) in ENCODINGS {
        let (mut editor, _) = Editor::start(MockServer::from_fn(|_| filled("")), &[name]).await;
        editor.open("a.py", "").await;
        // As pieces, so that no edit falls inside a character or a CRLF.
        let mut text: Vec<&str> = Vec::new();
        for round in 0..30 {
            let position = |text: &[&str]| {
                let text = text.concat();
                json!({ "line": text.matches('\n').count(), "character": width(text.rsplit('\n').next().unwrap()) })
            };
            let mut changes = Vec::new();
            for _ in 0..3 {
                let start = random.usize(0..=text.len());
                let end = random.usize(start..=text.len().min(start + 3));
                let new: Vec<_> = (0..random.usize(0..5))
                    .map(|_| random.choice(["a", "é", "🦀", "\n", "\r\n"]).unwrap())
                    .collect();
                let range =
                    json!({ "start": position(&text[..start]), "end": position(&text[..end]) });
                changes.push(json!({ "range": range, "text": new.concat() }));
                text.splice(start..end, new);
            }
            if round == 15 {
                changes = vec![json!({ "text": text.concat() })];
            }
            let document = json!({ "uri": editor.uri("a.py") });
            editor
                .notify(
                    "textDocument/didChange",
                    json!({ "textDocument": document, "contentChanges": changes }),
                )
                .await;
            editor.inline("a.py", 999, 0).await;
            let expected = Some(text.concat().replace('\r', "")).filter(|it| !it.is_empty());
            assert_eq!(
                editor.asked(),
                expected.unwrap_or("\n".into()) + "‸\n",
                "{name}, round {round}"
            );
        }
    }
}

#[tokio::test]
async fn half_a_character_does_not_put_the_text_out_of_step() {
    let (mut editor, _) = Editor::start(MockServer::start([filled("")]), &[]).await;
    let document = json!({ "uri": editor.uri("a.py"), "text": "HALF\\ud83e STRAY b" });
    let message =
        json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } })
            .to_string();
    let message = message.replace("HALF", "\\ud83e\\ud83e\\udd80");
    let (before, after) = message.split_once("STRAY").unwrap();
    editor.send([before.as_bytes(), b"\xff", after.as_bytes()].concat()).await;
    editor.inline("a.py", 0, 12).await;
    assert_eq!(editor.asked(), "\u{fffd}🦀\\ud83e ? ‸b");
}

#[tokio::test]
async fn open_files_are_context_unless_they_are_excluded() {
    let (mut editor, _) = Editor::start(MockServer::start([filled("")]), &[]).await;
    std::fs::write(editor.path(".orielignore"), "hidden.py").unwrap();
    for name in ["hidden.py", ".env", "../outside.py"] {
        editor.open(name, "tax_rate = 'SECRET'").await;
        assert_eq!(editor.inline(name, 0, 3).await, json!([]));
    }
    assert!(editor.model.requests().is_empty());
    editor.open("tax.py", "tax_rate = 2").await;
    editor.open("a.py", "tax_rate").await;
    editor.inline("a.py", 0, 8).await;
    assert_eq!(editor.asked(), "# tax.py\n# tax_rate = 2\n\ntax_rate‸\n");
}
