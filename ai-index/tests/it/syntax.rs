use ai_core::Diagnostics;
use ai_index::SyntaxCheck;

async fn error_lines(name: &str, text: &str) -> Option<Vec<u32>> {
    let found = SyntaxCheck::default().check(name.as_ref(), text).await.unwrap()?;
    Some(found.iter().map(|error| error.position.line).collect())
}

#[tokio::test]
async fn each_language_passes_good_code_and_places_an_error() {
    for (name, good) in [
        ("a.rs", "// é\r\nfn f() { g(1); }\r\n"),
        ("a.py", "# é\ng(1)\n"),
        ("a.jsx", "<b/>;\ng(1);\n"),
        ("a.ts", "let a = <number>b;\ng(1);\n"),
        ("a.tsx", "let a: B = <b/>;\ng(1);\n"),
        ("a.go", "package a\nfunc f() { g(1) }\n"),
        ("A.java", "class A {\nvoid f() { g(1); }\n}\n"),
        ("a.c", "int new;\nvoid f() { g(1); }\n"),
        ("a.H", "template <class T>\nvoid f() { g(1); }\n"),
    ] {
        assert_eq!(error_lines(name, good).await, Some(vec![]), "{name}");
        assert_eq!(
            error_lines(name, &good.replace("g(1)", "g(1 1 ])")).await.unwrap().first(),
            Some(&2),
            "{name}"
        );
    }
}

#[tokio::test]
async fn columns_count_characters() {
    let found = SyntaxCheck::default()
        .check("a.rs".as_ref(), "fn f() { let é = \"🦀\" }")
        .await
        .unwrap()
        .unwrap();
    assert_eq!(
        (found[0].position.column, found[0].message.as_str()),
        (21, "syntax error: missing `;`")
    );
}

#[tokio::test]
async fn other_files_are_not_judged_and_deep_nesting_does_no_harm() {
    assert_eq!(error_lines("notes.md", "fn (").await, None);
    let deep = format!("x = {}1 1{}", "[".repeat(20_000), "]".repeat(20_000));
    assert_ne!(error_lines("a.js", &deep).await, Some(vec![]));
}
