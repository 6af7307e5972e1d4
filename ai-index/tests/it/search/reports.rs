//! Whole bug reports as queries.

use super::support::{in_memory, places};

const WORK: &str = "def work():\n    pass\n";

/// The first file that is found.
async fn first(files: &[(&'static str, &str)], query: &str) -> String {
    let (index, cx) = in_memory(files.iter().copied());
    let found = places(&index, query, &cx).await;
    found[0].split(':').next().unwrap().to_owned()
}

#[tokio::test]
async fn the_end_of_a_long_report_counts() {
    let files = [("a.py", WORK), ("b.py", "def reconcile_ledger():\n    pass\n")];
    for separator in [" ", "\n", "\r\n"] {
        let filler: String = (0..2000).map(|n| format!("filler{n}{separator}")).collect();
        assert_eq!(first(&files, &format!("{filler}reconcile_ledger")).await, "b.py");
    }
}

#[tokio::test]
async fn the_title_counts_more_than_the_rest() {
    let files = [("a.py", "# walnut\n"), ("b.py", "# quince\n")];
    assert_eq!(first(&files, "\nThe quince fails\n\nIt had a walnut").await, "b.py");
    assert_eq!(first(&files, "\nThe walnut fails\n\nIt had a quince").await, "a.py");
}

#[tokio::test]
async fn a_file_is_found_however_the_report_names_it() {
    // The words of their paths are the same, so only their order tells the two apart.
    let files = [("net/pool.py", WORK), ("pool/net.py", WORK)];
    for mention in [
        "File \"/home/someone/venv/pool/net.py\", line 2, in work",
        "at work (C:\\code\\pool\\net.py:2:5)",
        "https://example.com/project/blob/main/pool/net.py#L2",
        "pool.net.work()",
        "crate::pool::net::work",
    ] {
        assert_eq!(
            first(&files, &format!("It fails\n{mention}")).await,
            "pool/net.py",
            "{mention}"
        );
    }
}

#[tokio::test]
async fn the_innermost_frame_comes_first_in_either_order() {
    let files = [("app/alpha.py", WORK), ("app/omega.py", WORK)];
    let frame = |name| format!("  File \"app/{name}.py\", line 2, in work\n");
    let python = format!(
        "It fails\nTraceback (most recent call last):\n{}{}",
        frame("alpha"),
        frame("omega")
    );
    assert_eq!(first(&files, &python).await, "app/omega.py");
    let others = "It fails\n  at work (app/omega.py:2)\n  at work (app/alpha.py:2)";
    assert_eq!(first(&files, others).await, "app/omega.py");
}

#[tokio::test]
async fn a_quoted_message_beats_the_same_words_in_another_order() {
    let files = [
        ("a.py", "fail('closed stream cannot take written bytes')\n"),
        ("b.py", "fail('written stream cannot take closed bytes')\n"),
        ("c.py", "fail('bytes take written cannot closed stream')\n"),
    ];
    let report = "It fails\nError: bytes take written cannot closed stream";
    assert_eq!(first(&files, report).await, "c.py");
}

#[tokio::test]
async fn a_report_keeps_to_the_limit_of_hits() {
    let (index, cx) = in_memory([("a.py", WORK), ("b.py", WORK), ("c.py", WORK)]);
    let mut request = ai_index::SearchRequest::from("It fails\nin work");
    request.limit = 2;
    assert_eq!(index.search(request, &cx).await.unwrap().hits.len(), 2);
}

#[tokio::test]
async fn a_query_past_the_limit_gets_a_note() {
    let (index, cx) = in_memory([("a.py", WORK)]);
    let found = index.search(format!("work\n{}", "é ".repeat(50_000)), &cx).await.unwrap();
    assert_eq!(found.hits.len(), 1);
    assert_eq!(found.notes, ["searched with the first 128 KiB of the query"]);
}
