use serde_json::json;

use crate::support::{Project, change};

async fn unified(text: &str, hunks: &str) -> Result<String, String> {
    change(text, "apply_patch", json!({ "patch": format!("--- a/f\n+++ b/f\n{hunks}") })).await
}

async fn envelope(text: &str, hunks: &str) -> Result<String, String> {
    let patch = format!("*** Begin Patch\n*** Update File: f\n{hunks}\n*** End Patch");
    change(text, "apply_patch", json!({ "patch": patch })).await
}

#[tokio::test]
async fn unified_hunks() {
    for (text, hunks, expected) in [
        ("a\r\nb\r\n", "@@\r\n a\r\n+x\r\n b\r\n", "a\r\nx\r\nb\r\n"),
        ("a\n", "@@\n-a\n+b\n-- \n2.40.0\n", "b\n"),
        ("f {\n\ta\n}\n", "@@\n f {\n+    b\n \ta\n", "f {\n\tb\n\ta\n}\n"),
        ("a\nb", "@@\n b\n+c\n", "a\nb\nc"),
        ("a\nb", "@@\n a\n-b\n", "a"),
        ("a", "@@\n-a\n\\ No newline at end of file\n+b\n", "b\n"),
        ("a\n", "@@\n-a\n+b\n\\ No newline at end of file\n", "b"),
        ("a\nb\n", "@@ -1,0 +2 @@\n+x\n", "a\nx\nb\n"),
        ("x\ny\nx\n", "@@ -3 +3 @@\n-x\n+z\n", "x\ny\nz\n"),
        ("a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A\n\n\n", "A\nb\nC\n"),
        ("a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n", "A\nb\nC\n"),
        ("-- sql\nb\n", "@@\n--- sql\n+++ more\n b\n", "++ more\nb\n"),
        (
            "\tif a {  \n\t\tb\n\t}\n",
            "@@\n     if a {\n         b\n+        c\n     }\n",
            "\tif a {  \n\t\tb\n\t\tc\n\t}\n",
        ),
        ("a\nb\n", "@@\n 1 | a\n-2 | b\n+2 | c\n", "a\nc\n"),
    ] {
        assert_eq!(unified(text, hunks).await.as_deref(), Ok(expected), "{hunks:?}");
    }
}

#[tokio::test]
async fn envelope_hunks() {
    let classes = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n";
    assert!(
        envelope(classes, "@@ class B:\n@@ def f():\n-    x\n+    y")
            .await
            .unwrap()
            .ends_with("x\nclass B:\n  def f():\n    y\n")
    );
    assert!(
        envelope(classes, "@@ class A\n-    x\n+    y")
            .await
            .unwrap()
            .starts_with("class A:\n  def f():\n    y\n")
    );
    assert_eq!(envelope("x\ny\nx\n", "-x\n+z\n*** End of File").await.unwrap(), "x\ny\nz\n");
    assert_eq!(envelope("a\n", "@@\n+b").await.unwrap(), "a\nb\n");
    assert!(
        envelope(classes, "@@ def f():\n-    x\n+    y").await.unwrap_err().contains("ambiguous")
    );
    assert!(envelope(classes, "@@ class C:\n-    x\n+    y").await.is_err());
}

#[tokio::test]
async fn what_is_unclear_is_refused() {
    for (text, hunks, why) in [
        ("x\ny\nx\n", "@@ -9 +9 @@\n-x\n+z\n", "ambiguous: it fits at lines 1, 3"),
        ("a\nb\n", "@@\n-a\n-b\n+x\n@@\n-b\n+y\n", "overlap"),
        ("a\nb\nc\n", "@@\n a\n-b\n-c\n+// ... rest unchanged\n", "placeholder"),
        ("ab\n", "@@\n-b\n+c\n", "not found"),
    ] {
        assert!(unified(text, hunks).await.unwrap_err().contains(why), "{hunks:?}");
    }
    for (patch, why) in [
        ("Just some words", "names no file"),
        ("*** Begin Patch\n*** Update File: f\n-a\n+b\n", "cut short"),
        ("*** Begin Patch\n*** Add File: ../out\n+x\n*** End Patch", "outside the workspace"),
        ("*** Begin Patch\n*** Add File: .env\n+x\n*** End Patch", "excluded"),
        ("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "not found in the diff that deletes it"),
    ] {
        assert!(
            change("a\nb\n", "apply_patch", json!({ "patch": patch }))
                .await
                .unwrap_err()
                .contains(why),
            "{patch}"
        );
    }
}

#[tokio::test]
async fn later_parts_build_on_earlier_ones_and_names_may_be_unusual() {
    let project = Project::new([("é.txt", "a\n"), ("with space", "b\n"), ("taken", "c\n")]).await;
    let patch = "diff --git \"a/\\303\\251.txt\" \"b/\\303\\251.txt\"\n--- \"a/\\303\\251.txt\"\n+++ \"b/\\303\\251.txt\"\n@@\n-a\n+A\n\
                 --- é.txt\t2026-01-01\n+++ é.txt\t2026-01-02\n@@\n A\n+B\n\
                 diff --git a/with space b/d/moved\nrename from with space\nrename to d/moved\n";
    project.call("apply_patch", json!({ "patch": patch })).await.unwrap();
    let onto = "*** Begin Patch\n*** Update File: d/moved\n*** Move to: taken\n*** End Patch";
    assert!(
        project
            .call("apply_patch", json!({ "patch": onto }))
            .await
            .unwrap_err()
            .contains("exists already")
    );
    let files = project
        .files()
        .into_iter()
        .map(|(name, bytes)| format!("{name}={}", String::from_utf8(bytes).unwrap()));
    assert_eq!(files.collect::<String>(), "d/moved=b\ntaken=c\né.txt=A\nB\n");
}

#[tokio::test]
async fn a_move_shows_only_what_changes_in_the_file() {
    let project = Project::new([("old", "a\nb\n")]).await;
    let patch = json!({ "patch": "*** Update File: old\n*** Move to: new\n-b\n+c" });
    let ai_core::Preview::Changes(changes) =
        project.prepare("apply_patch", patch).await.unwrap().preview().clone()
    else {
        panic!()
    };
    assert_eq!(
        changes.diffs(),
        ["Moved from old\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n", "Moved to new\n"]
    );
}

#[tokio::test]
async fn any_true_diff_gives_the_text_that_it_was_made_for() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..400 {
        let mut text = || {
            let lines = (0..random.usize(1..14))
                .map(|_| ["a", "b", "  a", "", "-- c", "```"][random.usize(..6)]);
            lines.collect::<Vec<_>>().join("\n") + if random.u8(..4) > 0 { "\n" } else { "" }
        };
        let (old, new) = (text(), text());
        let diff = similar::TextDiff::from_lines(&old, &new)
            .unified_diff()
            .context_radius(random.usize(..4))
            .to_string();
        assert_eq!(unified(&old, &diff).await, Ok(new), "{old:?}\n{diff}");
    }
}
