//! The inline edit.

use ai_code_completion::{Document, InlineEditAgent};
use ai_core::{Ai, FinishReason};
use ai_testkit::{MemoryWorkspace, ScriptedModel, Step};

/// Edits what stands between the two `‸`. Gives the new text or the error, and how many requests were made.
async fn edit(file: &str, text: &str, reply: Step) -> (Result<String, String>, usize) {
    let model = ScriptedModel::new([reply]);
    let workspace = MemoryWorkspace::new([("a.rs", "")]);
    let ai = ai_code_completion::register(Ai::builder()).model(model.clone()).workspace(workspace);
    let part = text.find('‸').unwrap()..text.rfind('‸').unwrap() - '‸'.len_utf8();
    let document = Document::file(file, text.replace('‸', ""));
    let edited = InlineEditAgent::new(ai.build()).edit(&document, part, "Do it").await;
    (edited.map_err(|error| error.to_string()), model.requests().len())
}

#[tokio::test]
async fn the_code_block_takes_the_place_of_the_part_with_its_line_endings() {
    for (text, reply, expected) in [
        ("é ‸a‸ b", "Sure:\n```rust\nx\n```\nThat is all.", "x"),
        ("‸a\n‸b\n", "```\n  x\n  y\n```", "  x\n  y\n"),
        ("‸a\r\n‸b\r\n", "```\n<PART>x\ny</PART>\n```", "x\r\ny\r\n"),
        ("‸a\n‸b\n", "```\n```", ""),
        ("‸‸", "````md\n```sh\nls\n```\n````", "```sh\nls\n```"),
    ] {
        assert_eq!(edit("a.rs", text, Step::text(reply)).await.0.unwrap(), expected, "{reply}");
    }
}

#[tokio::test]
async fn a_remark_a_cut_answer_and_a_secret_file_give_no_edit() {
    let (remark, _) = edit("a.rs", "‸a‸", Step::text("That is in another file.")).await;
    assert!(remark.unwrap_err().ends_with("That is in another file."));
    let cut = Step::text("```\nx\n```").then_finish(FinishReason::Length);
    assert!(edit("a.rs", "‸a‸", cut).await.0.unwrap_err().contains("output limit"));
    let (secret, requests) = edit(".env", "‸a‸", Step::text("```\nx\n```")).await;
    assert!(secret.is_err() && requests == 0);
}
