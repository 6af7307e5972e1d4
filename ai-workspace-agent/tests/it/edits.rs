use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use ai_core::{Diagnostic, Diagnostics, Digest, Position, Severity, async_trait};
use serde_json::json;

use crate::support::{Project, change};

async fn edit(text: &str, old: &str, new: &str) -> Result<String, String> {
    change(text, "edit_file", json!({ "path": "f", "old_text": old, "new_text": new })).await
}

#[tokio::test]
async fn line_endings_stay_as_they_are() {
    for (text, old, new, expected) in [
        ("a\r\nb\r\n", "b", "b\nc", "a\r\nb\r\nc\r\n"),
        ("a\nb\nc", "b\nc\n", "b\nd\n", "a\nb\nd"),
        ("\u{feff}a\n", "\u{feff}a", "\u{feff}c", "\u{feff}c\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\r\nb\r\n", "a\n", "", "b\r\n"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nB\nc\nD", "A\r\nB\nc\r\nD\n"),
        ("a\r\nb\na\nb\n", "a\nb", "x", "a\r\nb\nx\n"),
    ] {
        assert_eq!(edit(text, old, new).await.as_deref(), Ok(expected), "{text:?}");
    }
}

#[tokio::test]
async fn new_lines_take_the_files_indentation() {
    for (text, old, new, expected) in [
        (
            "    if a:\n        b\n",
            "  if a:\n    b",
            "  if a:\n    if c:\n      b",
            "    if a:\n        if c:\n            b\n",
        ),
        (
            "    if a:\n        b\n",
            "\tif a:\n\t\tb",
            "\tif a:\n\t\tif c:\n\t\t\tb",
            "    if a:\n        if c:\n            b\n",
        ),
        (
            "\t\tb\n",
            "        b",
            "        if a {\n            b\n        }",
            "\t\tif a {\n\t\t\tb\n\t\t}\n",
        ),
        (
            "\tif a {\n\t\tb\n\t}\n",
            "if a {\n  b\n}",
            "if a {\n  for {\n    b\n  }\n}",
            "\tif a {\n\t\tfor {\n\t\t\tb\n\t\t}\n\t}\n",
        ),
        ("        b\n", "    b", "    b\n\n    c", "        b\n\n        c\n"),
        ("  a\n  b\n", "      a\n      b\n", "      a\n    c\n", "  a\nc\n"),
        ("    a  \n    b\n", "a\n    b", "a\n    b\n    c", "    a  \n    b\n    c\n"),
        ("f {\n\ta\n}\n", "f {", "f {\n    b", "f {\n\tb\n\ta\n}\n"),
        ("def f():\n    a\n", "def f():", "def f():\n\tb", "def f():\n    b\n    a\n"),
        ("all:\n    cc\n", "    cc", "\tcc", "all:\n\tcc\n"),
        ("def f():\n    a\n", "a", "a\nb", "def f():\n    a\n    b\n"),
        ("def f():\n    a\n", "a", "if c:\n    a", "def f():\n    if c:\n        a\n"),
        ("def f():\n    a\n", "a", "a\n    b", "def f():\n    a\n    b\n"),
        ("def f():\n    a\n", "a", "a\n\ndef g():\n    b", "def f():\n    a\n\ndef g():\n    b\n"),
        ("def f():\n    a\n", "  a", "  if c:\n    a", "def f():\n    if c:\n        a\n"),
        ("    a\n    b\n", "a\nb", "x\na\nb", "    x\n    a\n    b\n"),
        ("\ta\n\tb\n", "    a\n    b", "\ta\n\t\tc", "\ta\n\t\tc\n"),
    ] {
        assert_eq!(edit(text, old, new).await.as_deref(), Ok(expected), "{text:?} {new:?}");
    }
}

#[tokio::test]
async fn an_exact_match_wins_and_a_loose_one_has_to_be_unique() {
    assert_eq!(edit("say “a”\nsay \"a\"\n", "say \"a\"", "x").await.unwrap(), "say “a”\nx\n");
    assert_eq!(edit("I’d say “a”, ok\n", "say \"a\"", "x").await.unwrap(), "I’d x, ok\n");
    assert_eq!(edit("“a”\nb\n", "\"a\"\nb", "\"a\"\nc").await.unwrap(), "“a”\nc\n");
    for (text, old, why) in [
        ("  a\n  b\n\ta\n\tb\n", "a\nb", "ambiguous: it is at lines 1, 3"),
        ("aaa", "aa", "ambiguous"),
        ("xa\n", "  a", "not found"),
        ("ab\n", "a ", "not found"),
        ("  a\n  bc\n", "a\nb", "not found"),
        ("a\n\nb\n", "a\nb", "not found"),
    ] {
        assert!(edit(text, old, "x").await.unwrap_err().contains(why), "{text:?}");
    }
}

#[tokio::test]
async fn listing_numbers_are_never_written() {
    assert_eq!(
        edit("a\n\nb\n", "1 | a\n2 |\n3 | b", "1 | x\nnew\n3 | b").await.unwrap(),
        "x\nnew\nb\n"
    );
    assert_eq!(edit("a\nb\n", "b", "2 | x").await.unwrap(), "a\nx\n");
    assert_eq!(
        edit("1 | a\n", "1 | a", "1 | b").await.unwrap(),
        "1 | b\n",
        "unless the file has them"
    );
}

#[tokio::test]
async fn a_refusal_shows_the_closest_real_lines() {
    let text: String = (1..=50)
        .map(|n| if n == 30 { "let fee = 15;\n".into() } else { format!("step_{n}();\n") })
        .collect();
    for old in ["step_29();\nlet fee = 10;", "let fee = 10;"] {
        let error = edit(&text, old, "x").await.unwrap_err();
        assert!(error.contains("30 | let fee = 15;") && !error.contains("step_20"), "{error}");
    }
}

#[tokio::test]
async fn placeholders_are_refused_and_ordinary_comments_are_not() {
    let refused = [
        "# ... existing code ...",
        "/* rest of the file */",
        "<!-- … unchanged … -->",
        "// ...",
        "# Remaining methods stay the same",
        "// Keep the rest as is",
        "// (rest of file)",
        "// ...snip...",
        "x: 5, // ... rest unchanged",
        "fn g() { /* ... unchanged ... */ }",
        "\"\"\"... rest unchanged ...\"\"\"",
    ];
    let accepted = [
        "...",
        "...rest,",
        "// Keep the rest of the buffer for later",
        "# Loading...",
        "# Return the rest of the list unchanged",
        "// Same as above, but async",
        "f(...rest); // the rest",
        "// The value is unchanged",
    ];
    for line in refused.iter().chain(&accepted) {
        let result = edit("a\nb\nc\n", "a\nb\nc", &format!("a\n{line}")).await;
        assert_eq!(
            result.is_err_and(|error| error.contains("placeholder")),
            refused.contains(line),
            "{line}"
        );
    }
    assert!(edit("a\n", "a", "a\n// ...").await.is_ok(), "it replaces nothing");
}

#[tokio::test]
async fn random_edits_change_what_they_name_and_nothing_else() {
    let (mut random, mut applied) = (fastrand::Rng::with_seed(11), 0);
    let pieces = ["a", "b", "é", " ", "\t", "\n", "\n", "\r\n", "\r", "“", "\"", "1 | ", "\u{a0}"];
    let project = Project::new([("f", "")]).await;
    for _ in 0..1500 {
        let mut text = |most| {
            (0..random.usize(..most))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect::<String>()
        };
        let (file, old, new) = (format!("<\n{}\n>", text(12)), text(5), text(5));
        std::fs::write(project.root.join("f"), &file).unwrap();
        let result = project.call("edit_file", json!({ "path": "f", "old_text": old, "new_text": new, "replace_all": random.bool() })).await;
        let after = std::fs::read_to_string(project.root.join("f")).unwrap();
        assert!(
            after.starts_with('<') && after.ends_with('>') && (result.is_ok() || after == file),
            "{file:?} {old:?} {new:?}"
        );
        assert!(
            !result.as_ref().is_err_and(|error| error.contains("panicked")),
            "{file:?} {old:?} {new:?}: {result:?}"
        );
        applied += usize::from(result.is_ok());
    }
    assert!(applied > 100);
}

#[tokio::test]
async fn overwriting_needs_a_read_of_the_file_as_it_is() {
    let original = b"\xef\xbb\xbfold\r\ntext\r\n";
    let mut project = Project::new([("f", original)]).await;
    let write = json!({ "path": "f", "content": "new\ntext\n" });
    assert!(
        project
            .call("write_file", write.clone())
            .await
            .unwrap_err()
            .contains("you have not read all of it")
    );
    for (seen, is_current) in [(&b"other"[..], false), (original, true)] {
        project.cx =
            project.cx.with_seen(Arc::new(HashMap::from([("f".to_owned(), Digest::of(seen))])));
        assert_eq!(project.call("write_file", write.clone()).await.is_ok(), is_current);
    }
    project.call("write_file", json!({ "path": "new/g", "content": "x" })).await.unwrap();
    assert_eq!(
        Vec::from_iter(project.files().into_values()),
        [&b"\xef\xbb\xbfnew\r\ntext\r\n"[..], b"x"]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn modes_and_links_survive_an_edit() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = Project::new([("run.sh", "a"), ("locked", "a")]).await;
    fs::set_permissions(project.root.join("run.sh"), Permissions::from_mode(0o750)).unwrap();
    fs::set_permissions(project.root.join("locked"), Permissions::from_mode(0o444)).unwrap();
    symlink("run.sh", project.root.join("link")).unwrap();
    let edit = async |path| {
        project.call("edit_file", json!({ "path": path, "old_text": "a", "new_text": "b" })).await
    };

    edit("link").await.unwrap();
    assert!(project.root.join("link").is_symlink() && project.files()["run.sh"] == b"b");
    assert_eq!(
        fs::metadata(project.root.join("run.sh")).unwrap().permissions().mode() & 0o777,
        0o750
    );
    assert!(edit("locked").await.unwrap_err().contains("read-only"));
    let delete = json!({ "patch": "*** Begin Patch\n*** Delete File: link\n*** End Patch" });
    assert!(project.call("apply_patch", delete).await.unwrap_err().contains("symbolic link"));
    assert_eq!(project.files().len(), 3);
}

struct NoQuestionMarks;

#[async_trait]
impl Diagnostics for NoQuestionMarks {
    async fn check(&self, _: &Path, text: &str) -> io::Result<Option<Vec<Diagnostic>>> {
        let bad = (1..).zip(text.lines()).filter(|(_, line)| line.contains('?'));
        Ok(Some(
            bad.map(|(line, text)| {
                Diagnostic::new(Severity::Error, Position { line, column: 1 }, text)
            })
            .collect(),
        ))
    }
}

#[tokio::test]
async fn only_the_errors_that_an_edit_introduces_come_back_with_it() {
    let project =
        Project::with([("f", "a\nold?\n")], |ai| ai.diagnostics(Arc::new(NoQuestionMarks))).await;
    let result = project
        .call("edit_file", json!({ "path": "f", "old_text": "a", "new_text": "a\nnew?" }))
        .await;
    assert_eq!(result.unwrap(), "Done: Edit f\nThe edit introduced errors:\nf:2:1: error: new?\n");
    assert_eq!(
        project.call("lint", json!({ "path": "f" })).await.unwrap(),
        "f:2:1: error: new?\nf:3:1: error: old?\n"
    );
}

#[tokio::test]
async fn a_tab_in_a_long_string_stays_and_one_in_code_follows_the_file() {
    let file = "import x\ndef f():\n    pass\n";
    for (added, kept) in [
        ("M = \"\"\"\nall:\n\tcc\n\"\"\"", "M = \"\"\"\nall:\n\tcc\n\"\"\""),
        ("M = `\n\tcc\n`", "M = `\n\tcc\n`"),
        ("```make\n\tcc\n```", "```make\n\tcc\n```"),
        ("def g():\n\t\"\"\"Doc.\"\"\"\n\tpass", "def g():\n    \"\"\"Doc.\"\"\"\n    pass"),
    ] {
        let call = json!({ "path": "f", "old_text": "import x", "new_text": format!("import x\n{added}") });
        let expected = file.replace("import x", &format!("import x\n{kept}"));
        assert_eq!(change(file, "edit_file", call).await.unwrap(), expected);
    }
}
