use ai_index::SearchRequest;

use super::support::{in_memory, places};

/// The file `expected` comes first.
async fn check(files: &[(&'static str, &str)], query: &str, expected: &str) {
    let (index, cx) = in_memory(files.iter().copied());
    let found = places(&index, query, &cx).await;
    assert!(
        found.first().is_some_and(|first| first.starts_with(&format!("{expected}:"))),
        "{query}: {found:?}"
    );
}

#[tokio::test]
async fn words_are_found_inside_names_in_any_form() {
    let files = [
        ("a.ts", "function parseHTTPHeader() {}"),
        ("b.py", "MAX_RETRY_COUNT = 3"),
        ("c.go", "// 用户登录验证"),
        ("d.rs", "// 비밀번호를 확인한다"),
        ("e.rs", "// 释放文件锁"),
    ];
    for (query, expected) in [
        ("parsing http headers", "a.ts"),
        ("parse_http_header", "a.ts"),
        ("How many retries?", "b.py"),
        ("登录", "c.go"),
        ("비밀번호 확인", "d.rs"),
        ("锁", "e.rs"),
        ("retry AND (\"count\" OR -x:y*", "b.py"),
    ] {
        check(&files, query, expected).await;
    }
}

#[tokio::test]
async fn accents_match_however_they_are_encoded_or_left_out() {
    let spellings = ["résuméFile", "re\u{301}sume\u{301}File", "resumeFile"];
    for (written, query) in spellings.into_iter().flat_map(|it| spellings.map(|other| (it, other)))
    {
        check(&[("a.txt", "a file"), ("b.txt", written)], query.trim_end_matches("File"), "b.txt")
            .await;
    }
}

#[tokio::test]
async fn a_definition_comes_before_its_uses() {
    let uses = "fn f(a: Ledger, b: Ledger) -> Ledger { Ledger::join(a, b) }";
    let files = [("a.rs", uses), ("z.rs", "struct Ledger { rows: Vec<Row>, owner: String }")];
    check(&files, "Ledger", "z.rs").await;
    check(&files, "what does `Ledger` hold", "z.rs").await;
}

#[tokio::test]
async fn a_file_that_is_named_after_the_query_comes_first() {
    let text = "// Reads the configuration.\nfn load() {}";
    check(&[("a.rs", text), ("config.rs", text)], "configuration", "config.rs").await;
    check(&[("a/mod.rs", text), ("config/mod.rs", text)], "configuration", "config/mod.rs").await;
}

#[tokio::test]
async fn the_real_thing_comes_before_what_is_beside_it_unless_that_is_asked_for() {
    let text = "int send_invoice(void) { return 1; }";
    for (beside, real, asking) in [
        ("a/test_mail.c", "z/mail.c", "tests of send invoice"),
        ("examples/mail.c", "z/mail.c", "example of send invoice"),
        ("api/v1/mail.c", "api/v2/mail.c", "v1 send invoice"),
    ] {
        check(&[(beside, text), (real, text)], "send invoice", real).await;
        check(&[(beside, text), (real, text)], asking, beside).await;
    }
    check(
        &[("mail.h", "/* Sends the invoice. */ int send_invoice(void);"), ("mail.c", text)],
        "send invoice",
        "mail.c",
    )
    .await;
}

#[tokio::test]
async fn one_file_does_not_crowd_out_the_others() {
    let function =
        |name: &str| format!("def {name}():\n{}\n", "    flush_queue(queue)\n".repeat(30));
    let many = ["a", "b", "c", "d"].map(function).concat();
    let (index, cx) = in_memory([("many.py", many), ("one.py", function("e"))]);
    assert!(
        places(&index, "flush queue", &cx).await[..2]
            .iter()
            .any(|place| place.starts_with("one.py"))
    );
}

#[tokio::test]
async fn a_search_keeps_to_its_limit_and_folder() {
    let (index, cx) =
        in_memory([("a/x.txt", "apple"), ("ab/x.txt", "apple"), ("b/x.txt", "apple")]);
    for (limit, below, expected) in
        [(0, ".", 0), (2, ".", 2), (usize::MAX, ".", 3), (9, "a", 1), (9, "b/x.txt", 1)]
    {
        let mut request = SearchRequest::from("apple");
        (request.limit, request.below) = (limit, cx.files().unwrap().resolve(below).await.ok());
        assert_eq!(index.search(request, &cx).await.unwrap().hits.len(), expected);
    }
    for nothing in ["", "???", "pear"] {
        assert_eq!(places(&index, nothing, &cx).await, [""; 0]);
    }
}

#[tokio::test]
async fn the_outline_keeps_what_is_used_most_within_its_budget() {
    let (index, cx) = in_memory([
        ("core.rs", "pub struct OrderBook {\n}\nfn rarely_used() {}\n"),
        ("a.rs", "use OrderBook;"),
        ("b.rs", "use OrderBook;"),
        ("tests/t.rs", "struct FakeBook {\n}"),
    ]);
    assert_eq!(index.outline(15, &cx).await.unwrap(), "core.rs\n  1 | pub struct OrderBook\n");
    assert_eq!(index.outline(1000, &cx).await.unwrap().lines().count(), 5);
    assert_eq!(index.names("Ord", 9, &cx).await.unwrap(), ["OrderBook"]);
}
