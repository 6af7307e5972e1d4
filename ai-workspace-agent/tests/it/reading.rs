use ai_core::VariableValue;
use serde_json::json;

use crate::support::Project;

#[tokio::test]
async fn a_file_is_read_in_pages_that_miss_nothing() {
    let text: String = (1..=500).map(|n| format!("línea {n}\r\n")).collect();
    let mut project = Project::new([("f", text.as_str()), ("empty", "")]).await;
    let page =
        project.call("read_file", json!({ "path": "f", "offset": 2, "limit": 2 })).await.unwrap();
    assert_eq!(page, "2 | línea 2\n3 | línea 3\n[Lines 2-3 of 500. Read on with offset 4.]");

    project.cx = project.cx.with_output_limit(1000);
    let mut seen = Vec::new();
    while seen.len() < 500 {
        let page = project
            .call("read_file", json!({ "path": "f", "offset": seen.len() + 1 }))
            .await
            .unwrap();
        assert!(page.len() < 1100);
        seen.extend(
            page.lines().filter_map(|line| Some(format!("{}\r\n", line.split_once(" | ")?.1))),
        );
    }
    assert_eq!(seen.concat(), text);
    assert_eq!(
        project.call("read_file", json!({ "path": "empty" })).await.unwrap(),
        "[The file is empty.]"
    );
}

#[tokio::test]
async fn what_cannot_be_read_says_why() {
    let project = Project::new([
        ("src/main.rs", &b"a"[..]),
        ("app.bin", b"\x7fELF\0\0\0"),
        (".env", b"KEY=1"),
    ])
    .await;
    std::fs::File::create(project.root.join("huge")).unwrap().set_len(1 << 30).unwrap();
    for (arguments, why) in [
        (json!({ "path": "main.rs" }), "main.rs does not exist; did you mean src/main.rs?"),
        (json!({ "path": "src" }), "src is a folder"),
        (json!({ "path": "app.bin" }), "binary"),
        (json!({ "path": ".env" }), "excluded"),
        (json!({ "path": "huge" }), "32 MiB"),
        (json!({ "path": "../x" }), "outside the workspace"),
        (json!({ "path": "src/main.rs", "offset": 9 }), "has 1 lines"),
    ] {
        assert!(project.call("read_file", arguments).await.unwrap_err().contains(why), "{why}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn links_lead_neither_out_of_the_workspace_nor_to_secrets() {
    let project =
        Project::new([("plain", "SECRET? no"), (".env", "SECRET"), ("../outside/file", "SECRET")])
            .await;
    for (link, target) in [
        ("out", "../outside"),
        ("dangling", "../outside/new"),
        ("alias", ".env"),
        ("ok", "plain"),
        ("a", "a"),
    ] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    assert!(
        std::process::Command::new("mkfifo")
            .arg(project.root.join("pipe"))
            .status()
            .unwrap()
            .success()
    );
    for path in ["out/file", "alias", "a", "pipe"] {
        assert!(project.call("read_file", json!({ "path": path })).await.is_err(), "{path}");
        assert!(
            !project
                .call("grep", json!({ "pattern": "SECRET", "path": path }))
                .await
                .is_ok_and(|it| it.contains(":1:")),
            "{path}"
        );
    }
    for path in ["dangling", "out/new"] {
        assert!(
            project
                .call("write_file", json!({ "path": path, "content": "x" }))
                .await
                .unwrap_err()
                .contains("outside")
        );
    }
    assert_eq!(
        project.call("read_file", json!({ "path": "ok" })).await.unwrap(),
        "1 | SECRET? no\n"
    );
    assert_eq!(
        project.call("grep", json!({ "pattern": "SECRET" })).await.unwrap(),
        "plain:1:SECRET? no\n"
    );
}

#[tokio::test]
async fn listing_and_searching_honour_ignore_rules_and_the_exclusion_policy() {
    let names = [
        ".github/ci.yml",
        "src/a.rs",
        "src/gen/b.rs",
        "target/c.rs",
        "private/d.rs",
        ".git/config",
        "key.pem",
    ];
    let ignore_files = [(".gitignore", "/target\ngen/"), (".orielignore", "private")];
    let project =
        Project::new(names.map(|name| (name, "needle")).into_iter().chain(ignore_files)).await;
    assert_eq!(
        project.call("list_files", json!({})).await.unwrap(),
        ".github/ci.yml\n.gitignore\n.orielignore\nsrc/a.rs\n"
    );
    assert_eq!(
        project.call("list_files", json!({ "path": "src", "glob": "*.rs" })).await.unwrap(),
        "src/a.rs\n"
    );
    assert_eq!(
        project.call("grep", json!({ "pattern": "needle" })).await.unwrap(),
        ".github/ci.yml:1:needle\nsrc/a.rs:1:needle\n"
    );
    assert!(
        project.call("read_file", json!({ "path": "target/c.rs" })).await.is_ok(),
        "ignored is not excluded"
    );
}

#[tokio::test]
async fn a_large_tree_is_summed_up_by_folder() {
    let names: Vec<_> = (0..400)
        .map(|n| format!("crates/c{}/f{n}.rs", n % 2))
        .chain(["README.md".to_owned()])
        .collect();
    let project = Project::new(names.iter().map(|name| (name.as_str(), "x"))).await;
    assert_eq!(
        project.call("list_files", json!({})).await.unwrap(),
        "README.md\ncrates/c0/ (200 files)\ncrates/c1/ (200 files)\n"
    );
    let found = project.call("grep", json!({ "pattern": "x" })).await.unwrap();
    assert!(found.lines().count() == 201 && found.contains("There are more"));
}

#[tokio::test]
async fn grep_finds_text_in_any_encoding() {
    let utf16: Vec<_> =
        "\u{feff}one\r\nCafé(two\r\nthree".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project = Project::new([
        ("a.ps1", &utf16[..]),
        ("b.txt", b"caf\xe9 cr\xe8me\n"),
        ("c.bin", "\0\0café".as_bytes()),
    ])
    .await;
    let grep = async |arguments| project.call("grep", arguments).await.unwrap();
    assert_eq!(grep(json!({ "pattern": "^café" })).await, "a.ps1:2:Café(two\nb.txt:1:café crème\n");
    assert_eq!(
        grep(json!({ "pattern": "two$", "context": 1 })).await,
        "a.ps1-1-one\na.ps1:2:Café(two\na.ps1-3-three\n"
    );
    assert_eq!(grep(json!({ "pattern": "Café", "glob": "!*.ps1" })).await, "No matches.\n");
    assert!(grep(json!({ "pattern": "Café(" })).await.starts_with("a.ps1:2:"));
}

#[tokio::test]
async fn agents_md_is_in_the_prompt_as_data() {
    for (files, ending) in [
        (vec![("AGENTS.md", "\u{feff}Use {{tabs}}\r\n~{grep}")], "Use {{tabs}}\n~{grep}"),
        (vec![], "did not verify."),
    ] {
        let project = Project::new(files).await;
        let prompt = project
            .cx
            .ai()
            .prompts()
            .await
            .render("workspace-system", &[], &project.cx)
            .await
            .unwrap();
        assert!(
            prompt.text.ends_with(ending) && prompt.tools.is_empty() && prompt.warnings.is_empty(),
            "{prompt:?}"
        );
    }
}

#[tokio::test]
async fn the_file_variable_attaches_and_completes() {
    let project =
        Project::new([("src/lib.rs", &b"code"[..]), ("lib.png", b"\x89PNG"), (".env", b"")]).await;
    let file = project.cx.ai().variable("file").unwrap();
    let attach = async |path| match file.resolve(Some(path), &project.cx).await {
        Ok(VariableValue::Attachment(it)) => Some((it.text, it.image.is_some())),
        _ => None,
    };
    assert_eq!(attach("src/lib.rs").await, Some(("code".into(), false)));
    assert_eq!(attach("src").await, Some(("src/lib.rs\n".into(), false)));
    assert_eq!(
        (attach("lib.png").await, attach(".env").await),
        (Some((String::new(), true)), None)
    );
    assert_eq!(file.complete("LIB", &project.cx).await, ["lib.png", "src/lib.rs"]);
}
